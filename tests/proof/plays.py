"""Plays written by hand, for laws and verdicts that need no running app."""

from app.proof.explore.walk import Exchange
from app.proof.history.play import Done, Play
from app.proof.history.steps import Act, Move, opening, paid
from app.proof.laws.every import rulings_on
from app.proof.observe.places import Place, Where
from app.proof.plan import Call, Happening, Journey
from app.proof.ports import Route
from app.twin.stories import Event, Standing
from app.twin.wire import Request, Response

CHECKOUT = Call(1, Route("POST", "/checkout"))
JOURNEY = Journey("POST /checkout", (CHECKOUT,), seller="stripe", recurring=True)
UNPAID, PAID = opening(JOURNEY), paid(JOURNEY)
CREDITS, OPEN = Place(Where.VIEW, "GET /me .credits"), Place(Where.VIEW, "GET /me .member")
MAILS = Place(Where.SENT, "resend emails.send[*]")


def move(story, detail=None, **fields):
    return Move(Happening("stripe", story, detail), **fields)


def standing(status="active", payments=1, quantity=2):
    return Standing(status, 2000 * payments, 2000, 0, "usd", "price_1", quantity, payments, "cus_1", "sub_1")


def play(history, facts=None, *, status=200, **fields):
    """`facts` holds one value at each place. The last step is answered with `status`."""
    done = []
    for number, step in enumerate(history.steps, 1):
        answer = Response(status if number == len(history.steps) else 200)
        event = None if isinstance(step, Act) else Event(f"evt_{number}", "thing.happened", "cs_1", {})
        title = CHECKOUT.name if event is None else "Deliver thing.happened"
        done.append(Done(step, [Exchange(title, Request("POST", "/hook"), answer, event=event, worked=answer.ok)]))
    return Play(history, done, values(facts or {}), **fields)


def values(facts):
    return {place: (value,) for place, value in facts.items()}


def rulings(history, *plays):
    """A history with no play of its own could not be played."""
    known = {each.history: each for each in plays}
    return [ruling for ruling, _ in rulings_on(history, lambda wanted: known.get(wanted) or Play(wanted, stopped="no"))]


def state(pattern, history, *plays):
    states = {each.state for each in rulings(history, *plays) if each.pattern == pattern}
    return "violated" if "violated" in states else next(iter(states), None)
