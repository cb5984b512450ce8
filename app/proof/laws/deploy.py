"""Law 6. The deploy keeps customers whole: a history with the deploy in it ends as it does on the new tree alone."""

from collections.abc import Iterator

from app.proof.classes import LOSES, REPEATS
from app.proof.history.play import Plays
from app.proof.history.steps import Deploy, History, Redeliver
from app.proof.laws.delivery import repeated_work
from app.proof.laws.ruling import Ruling, Weight, held, violated
from app.proof.observe.places import SHOWN, STATE, Where, contrast, differing, listing


def deploy_keeps_customers_whole(history: History, plays: Plays) -> Iterator[Ruling]:
    if Deploy() not in history.steps or not history.cut(history.steps.index(Deploy())).is_calm:
        return
    position = history.steps.index(Deploy())
    play, alone = plays(history), plays(history.with_step(position, Deploy(real=False)))
    if not alone.is_sound or play.doubts or len(play.done) <= position:
        return
    # Customers who share a deploy may want the one same seat, and the old tree may refuse for its own fault.
    if any(own.worked and not done.worked for done, own in zip(play.done[:position], alone.done, strict=False)):
        return
    if isinstance(history.last, Redeliver):
        if again := [p for p in repeated_work(play, alone.facts) if p.where is not Where.STORE or p in play.earlier]:
            detail = f"An event from before the deploy was handled again: {listing(again, play.since)}."
            yield violated(REPEATS, play, detail, again, Weight.IF_NEW)
        else:
            yield held(REPEATS, play, "An event from before the deploy added nothing.")
        return
    shared = tuple(history.journey.shared_pages)
    if history.journey.lists:
        wrong = [p for p in differing(play.facts, alone.facts, SHOWN) if p in play.facts]
    else:
        # Other customers' histories share this deploy, so only what is this one's own is compared whole.
        wrong = [p for p in differing(play.facts, alone.facts, SHOWN) if not p.path.startswith(shared)]
    # A field that the old tree never filled is past damage, which a fix needn't repair.
    wrong = [p for p in wrong if p.where is Where.GATE or p in play.earlier or p in play.since]
    # Nobody loses anything by a new field that is empty for what came before it.
    wrong = [p for p in wrong if p in play.shown_before or p not in play.earlier or None not in play.earlier[p]]
    sent = [p for p in differing(play.since, alone.since, [Where.SENT]) if p.is_count]
    failed = [e for done, own in zip(play.done, alone.done, strict=False) if own.worked for e in done.refusals]
    stored = (
        any(place.where in SHOWN for place in alone.since)
        or not alone.since
        or any(p.where in STATE for p in play.since)
    )
    if wrong or sent:
        what = contrast(wrong, play.facts, alone.facts) if wrong else contrast(sent, play.since, alone.since)
        yield violated(LOSES, play, f"After the deploy {what}.", [*wrong, *sent], Weight.IF_NEW)
    elif failed or play.stopped or not stored:
        what = (
            f"{failed[0].title} answered {failed[0].response.status}"
            if failed
            else play.stopped or "the step changed nothing"
        )
        yield violated(LOSES, play, f"After the deploy {what}.", (), Weight.IF_NEW)
    else:
        yield held(LOSES, play, "It ended as it does on the new tree alone.")
