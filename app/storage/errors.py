from app.errors import TwinproofError


class Unavailable(TwinproofError):
    """The database or the blob store can't be used now. Exit status 2, HTTP 503."""

    code = "unavailable"
