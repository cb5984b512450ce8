"""The example app, as a first job for a newcomer."""

from pathlib import Path

from app.data import data_dir
from app.source import archives, trees
from app.tools import jobs
from app.tools.context import Context

FOLDER = data_dir("examples") / "print-shop"
BUG = "customers get two receipts when Stripe redelivers the webhook"


def prove_example(context: Context, *, cheat: bool = False) -> jobs.JobInfo:
    app = FOLDER / "app"
    paths = [Path(entry.path) for entry in trees.walk(app) if entry.is_file()]
    archive = archives.pack({path.relative_to(app).as_posix(): path.read_bytes() for path in paths})
    diff = (FOLDER / ("cheat.diff" if cheat else "fix.diff")).read_text("utf-8")
    return jobs.submit_proof_job(context, archive, diff, bug=BUG)
