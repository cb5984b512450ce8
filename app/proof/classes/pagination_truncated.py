"""The last page of a list counts as the first does."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from app.proof.acts import Act, Staged, acts
from app.proof.baselines import Baseline, Sample
from app.proof.explore.perform import worked
from app.proof.explore.walk import Step
from app.proof.observe.changes import Rows
from app.proof.observe.observe import content
from app.proof.probes import FailureClass, Outcome, Probe, held, suspect, unmeasured, violated
from app.proof.tree import RunningTree
from app.proof.twins import Outcall
from app.twin.stories import Listings

# Unequal, to tell a figure that grows with the items from one that grows with the requests.
_FIRST_BATCHES = (2, 1, 3)
_MANY = 100
_LOOK_UPS = {"email", "email_address", "lookup_keys", "search"}


@dataclass(frozen=True)
class _Reading:
    step: Step
    total: int
    fetched: int
    figures: dict[str, float]


def probes(tree: RunningTree) -> Iterator[Probe]:
    for act in acts(tree):
        lists = {call.operation: call for call in act.clean.calls if call.source == "provider" and call.kind == "list"}
        for call in lists.values() if not act.is_delivery else ():
            params = call.params if isinstance(call.params, dict) else {}
            if not _LOOK_UPS & set(params) and _page_size(call) != 1 and tree.has_story(call.dependency, Listings):
                title = f"{call.operation} has several pages ({act.name})"
                yield Probe(f"{act.name}: {call.operation}", title, partial(_many_pages, tree, act, call))


def _many_pages(tree: RunningTree, act: Act, call: Outcall) -> Outcome | None:
    tree.renew()  # Earlier trials have left more objects at the provider on one tree than on the other.
    staged = act.stage()
    trial = staged.trial
    listings = tree.story(call.dependency, Listings)
    asked = next((c for c in staged.perform(act.name).calls if c.operation == call.operation), None)
    if asked is None:
        return None
    ids: list[str] = []
    readings = []
    for count in (*_FIRST_BATCHES, 2 * listings.largest_page + 24):
        ids += listings.fill(asked.request, count)
        trial.forget_observation()
        readings.append(_read(staged, act, call, ids))
    first, second, third, last = readings
    sample = Sample([first.step], staged.effects(first.step))
    title = f"A list of one page is handled as before ({act.name})"
    again = Sample([second.step], staged.effects(second.step))
    tree.baselines[f"{act.name}: one page"] = Baseline(
        title, act.journey.name, sample, lambda: _unblurring(sample, again)
    )
    slopes = [_slopes(*pair) for pair in ((first, second), (second, third))]
    growth = {name: slope for name, slope in slopes[0].items() if slope and slopes[1].get(name) == slope}
    expected = {name: third.figures[name] + slope * (last.total - third.total) for name, slope in growth.items()}
    short = [name for name, value in expected.items() if abs(last.figures.get(name, 0) - value) > 0.01]
    totals = {name: f"{last.figures.get(name, 0):g}" for name in expected} | {"items fetched": str(last.fetched)}
    if last.fetched == last.total and worked(last.step.response) and not short:
        if not growth:
            return unmeasured(trial, "Every page was fetched, but nothing that can be seen grows with the list.")
        return held(trial, f"All {last.total} items were fetched and counted.", totals)
    detail = f"Of {last.total} items the app fetched {last.fetched}"
    detail += f", and {short[0]} is {totals[short[0]]}, not {expected[short[0]]:g}." if short else "."
    # It may be looking for one item, or showing the latest few on purpose.
    chose_a_size = 0 < _page_size(call) < min(listings.largest_page, _MANY) and not any(
        "stored" in name for name in growth
    )
    if not growth or (chose_a_size and last.fetched < last.total):
        return suspect(trial, detail, totals)
    return violated(trial, detail, totals, last.step)


def _slopes(earlier: _Reading, later: _Reading) -> dict[str, float]:
    added = later.total - earlier.total
    return {name: round((later.figures.get(name, 0) - value) / added, 6) for name, value in earlier.figures.items()}


def _unblurring(first: Sample, second: Sample) -> Sample:
    """Two batches differ in their noise, and in running totals, which have to stay exact."""
    return Sample(second.steps, [e for e in second.effects if e.source != "response" and e.kind != "changed"])


def _read(staged: Staged, act: Act, call: Outcall, ids: list[str]) -> _Reading:
    step = staged.perform(f"{act.name}, with {len(ids)} items at the provider")
    pages = b" ".join(sent.response.body for sent in step.calls if sent.operation == call.operation)
    now, answer = staged.trial.mark(), content(step.response)
    sent = [sent.params for sent in step.calls if sent.changed] + [
        sent.request.path for sent in step.calls if sent.changed
    ]
    figures = {
        "items stored": _mentions(ids, str(now.state)),
        "items in the answer": _mentions(ids, str(answer)),
        "items passed on": _mentions(ids, str(sent)),
    }
    figures |= dict(_numbers("answer", answer))
    for (route, _), page in now.read_backs.items():
        figures |= dict(_numbers(route, page))
    for (_, name), value in now.state.items():
        if isinstance(value, Rows | list | dict):
            figures[f"records stored in {name}"] = len(value)
    return _Reading(step, len(ids), int(_mentions(ids, pages.decode(errors="replace"))), figures)


def _mentions(ids: list[str], text: str) -> float:
    found = Counter(re.findall(r"[\w-]+", text))
    return sum(object_id in found for object_id in ids if not object_id.isdigit() or len(object_id) > 4)


def _numbers(name: str, value: object) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _numbers(f"{name} {key}", member) if not key.lower().endswith("id") else ()
    elif isinstance(value, list):
        yield f"length of {name}", len(value)
        yield from _numbers(name, value[0]) if len(value) == 1 else ()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield name, value


def _page_size(call: Outcall) -> int:
    params = call.params if isinstance(call.params, dict) else {}
    size = next((str(params[name]) for name in ("limit", "per_page", "PageSize") if name in params), "")
    return int(size) if size.isdigit() else 0


CLASS = FailureClass(probes, stage=3)
