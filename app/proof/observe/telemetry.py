"""What an app tells an analytics or error tracker is neither money nor goods, and no customer sees it."""

from app.proof.observe.places import Place, Where

_TRACKERS = (
    *("posthog.com", "segment.io", "segmentapis.com", "mixpanel.com", "amplitude.com", "google-analytics.com"),
    *("plausible.io", "sentry.io", "datadoghq.com", "datadoghq.eu", "axiom.co", "betterstackdata.com"),
)


def is_telemetry(place: Place) -> bool:
    host = place.path.partition(" ")[0]
    return place.where is Where.SENT and any(f".{host}".endswith(f".{tracker}") for tracker in _TRACKERS)
