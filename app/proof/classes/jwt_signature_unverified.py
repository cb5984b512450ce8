"""A session token that the provider did not sign is treated as no token."""

from collections.abc import Iterator
from functools import partial

from app.proof.probes import FailureClass, Probe
from app.proof.sessions import sessions
from app.proof.tree import RunningTree
from app.twin.stories import Forgery

_FORGERIES: dict[Forgery, str] = {
    "edited_payload": "whose payload was edited",
    "wrong_key": "signed with another key under the real key's id",
    "unknown_key": "signed with an unknown key",
    "alg_none": "with the algorithm none",
    "algorithm_confusion": "signed with the public key as an HMAC secret",
}


def probes(tree: RunningTree) -> Iterator[Probe]:
    for routes in sessions(tree):
        for forgery, what in _FORGERIES.items():
            yield Probe(forgery, f"A token {what}", partial(routes.try_token, what, forgery=forgery))


CLASS = FailureClass(probes)
