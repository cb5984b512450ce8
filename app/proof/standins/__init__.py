"""Well-formed, fixed answers for what apps call beside their providers. Unlike a twin, a stand-in proves nothing."""

from app.proof.standins import language_models
from app.proof.standins.buckets import Buckets
from app.twin.wire import Request, Response


class StandIns:
    """Each is known by its protocol and not by its host, since many hosts speak each one."""

    def __init__(self) -> None:
        self._buckets = Buckets()

    def answer(self, request: Request) -> Response | None:
        return self._buckets.answer(request) or language_models.answer(request)
