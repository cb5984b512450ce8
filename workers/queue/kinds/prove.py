"""Arguments: `diff`, `bug`, `scenario`, `seed`, `check`. The result is a ProofSummary."""

from app.runs import records
from workers.jobs.proving import redacted_proof, summarise
from workers.queue.kinds import Outcome, Work


def run(work: Work) -> Outcome:
    job = work.job
    report = redacted_proof(
        tree=work.tree,
        tenant=job.tenant_id,
        hosted=job.hosted,
        cache=work.cache,
        progress=work.progress,
        **work.arguments,
    )
    proof, evidence = records.proof_run(job.tenant_id, report)
    return Outcome(summarise(report, proof.id, work.receipt_url(proof)).model_dump(mode="json"), proof, evidence)
