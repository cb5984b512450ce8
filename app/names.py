"""Names that people give to things."""

import unicodedata

_DIRECTION_MARKS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def tidy_name(text: str) -> str:
    """One line, with any emoji and script but no controls. Empty if nothing of it would show."""
    kept = "".join(
        letter
        for letter in " ".join(text.split())
        if unicodedata.category(letter) not in ("Cc", "Cs")
        and unicodedata.bidirectional(letter) not in _DIRECTION_MARKS
    )
    return kept.strip() if any(unicodedata.category(letter) not in ("Cf", "Zs", "Mn") for letter in kept) else ""


def folded_name(text: str) -> str:
    """For looking a name up in any case, and with `-`, `_` and a space alike."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")
