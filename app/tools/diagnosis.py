"""Looking a local folder over, and writing its twinproof.yaml."""

from pathlib import Path

from app.errors import BadInput
from app.progress import Progress
from app.proof.manifest import NAMES, find_manifest
from app.runs.redact import Redactor
from app.settings import Settings
from workers.jobs.diagnose import Diagnosis, diagnose


def doctor(settings: Settings, path: Path, progress: Progress) -> Diagnosis:
    diagnosis, secrets = diagnose(path, cache=settings.cache, progress=progress)
    return Diagnosis.model_validate(Redactor(secrets).data(diagnosis.model_dump()))


def init(settings: Settings, path: Path, progress: Progress, *, force: bool = False) -> tuple[Path, Diagnosis]:
    existing = find_manifest(path) if path.is_dir() else None
    if existing and not force:
        raise BadInput(cause=f"{existing} already exists.", next_step="Edit it, or pass --force to write it anew.")
    diagnosis, _ = diagnose(path, cache=settings.cache, progress=progress)
    target = existing or path / NAMES[0]
    try:
        target.write_text(diagnosis.manifest, encoding="utf-8")
    except OSError as error:
        raise BadInput(
            cause=f"{target} can't be written: {error.strerror}.", next_step="Check the folder's permissions."
        ) from error
    return target, diagnosis
