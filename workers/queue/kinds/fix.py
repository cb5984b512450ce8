"""Arguments: `bug`, `fix_pattern`, `seed`. The result is a FixSummary."""

from app.settings import Settings
from workers.jobs.finding import repair_run
from workers.jobs.fix import FixRequest, fix
from workers.jobs.model import Model
from workers.queue.kinds import Outcome, Work


def run(work: Work) -> Outcome:
    job, model = work.job, Model.configured(Settings.from_env())
    request = FixRequest(work.tree, tenant=job.tenant_id, hosted=job.hosted, model=model, **work.arguments)
    repair = fix(request, cache=work.cache, progress=work.progress)
    result, proof, evidence = repair_run(job.tenant_id, repair, lambda run_id: f"{job.base_url}/runs/{run_id}")
    return Outcome(result.model_dump(mode="json"), proof, evidence)
