"""This server's own code as a wheel, so that a newcomer installs the very version that it runs."""

import base64
import hashlib
import io
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import app
import workers
from app.data import data_dir
from app.tools.packing import is_private

NAME = f"twinproof-{app.__version__}-py3-none-any.whl"
_INFO = f"twinproof-{app.__version__}.dist-info"
_WHEEL = b"Wheel-Version: 1.0\nGenerator: twinproof\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@cache
def content() -> bytes:
    installed = distribution("twinproof")
    files = dict(_package_files()) | {f"{_INFO}/WHEEL": _WHEEL}
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        # An editable install keeps the version that the checkout had when it was installed.
        text = (installed.read_text(name) or "").replace(
            f"\nVersion: {installed.version}", f"\nVersion: {app.__version__}"
        )
        files[f"{_INFO}/{name}"] = text.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{_INFO}/RECORD"] = "".join([*record, f"{_INFO}/RECORD,,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
    return buffer.getvalue()


def _package_files() -> Iterator[tuple[str, bytes]]:
    folders = {package.__name__: Path(package.__path__[0]) for package in (app, workers)}
    folders |= {f"app/_data/{name}": data_dir(name) for name in ("specs", "migrations", "examples")}
    for place, folder in folders.items():
        for path in sorted(folder.rglob("*")):
            parts = path.relative_to(folder).parts
            stray = any(part in ("__pycache__", "node_modules", ".venv") or is_private(part) for part in parts)
            if path.is_file() and not path.is_symlink() and not stray:
                yield "/".join([place, *parts]), path.read_bytes()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
