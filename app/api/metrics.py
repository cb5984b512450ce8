"""This process's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Histogram("twinproof_http_request_seconds", "API and page requests.", ["method", "route", "status"])
TOOL_CALLS = Histogram("twinproof_tool_call_seconds", "Tool calls, as clients report them.", ["tool", "success"])
TWIN_CALLS = Counter("twinproof_twin_calls", "Calls that sandboxes answered.")
REFUSED = Counter("twinproof_refused", "Requests refused before they reached a route or a twin.", ["code"])
JOBS = Gauge("twinproof_jobs", "Unfinished jobs, across all workers.", ["status"])
OLDEST_QUEUED = Gauge("twinproof_oldest_queued_job_seconds", "How long the oldest queued job has waited.")
