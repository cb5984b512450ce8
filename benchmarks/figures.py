"""The rows of `make bench`, and their table."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One measurement. With neither `at_most` nor `at_least` it is shown without a verdict."""

    name: str
    value: float
    unit: str = ""
    """Follows the number: `ms`, `µs`, `MB`, `/s`, `×`."""
    at_most: float | None = None
    at_least: float | None = None
    beside: str = ""
    """The peer or floor that the same run measured, in words: `bare ASGI route 95 µs`."""

    @property
    def met(self) -> bool | None:
        if self.at_most is None and self.at_least is None:
            return None
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )

    @property
    def target(self) -> str:
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        return ", ".join(f"{sign} {amount(bound, self.unit)}" for sign, bound in bounds if bound is not None)


def amount(value: float, unit: str = "") -> str:
    """Three significant digits, or the whole number where it has more."""
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return number + unit if unit in ("", "×", "/s", "%") else f"{number} {unit}"


def table(figures: Iterable[Figure]) -> str:
    """Markdown, padded so that it reads in a terminal too."""
    verdicts = {True: "met", False: "missed", None: ""}
    rows = [("Figure", "Measured", "Target", "Peer or floor, same run", "Result")]
    rows += [(one.name, amount(one.value, one.unit), one.target, one.beside, verdicts[one.met]) for one in figures]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [" | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    lines.insert(1, " | ".join("-" * width for width in widths))
    return "\n".join(f"| {line} |" for line in lines)
