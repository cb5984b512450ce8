"""Argument: `seed`. The result is a Findings."""

from workers.jobs.find import FindRequest, find
from workers.jobs.finding import search_run
from workers.queue.kinds import Outcome, Work


def run(work: Work) -> Outcome:
    job = work.job
    request = FindRequest(work.tree, tenant=job.tenant_id, hosted=job.hosted, **work.arguments)
    search = find(request, cache=work.cache, progress=work.progress)
    result, found, evidence = search_run(
        job.tenant_id, search, lambda run_id: f"{job.base_url}/runs/{run_id}", hosted=job.hosted
    )
    return Outcome(result.model_dump(mode="json"), found, evidence)
