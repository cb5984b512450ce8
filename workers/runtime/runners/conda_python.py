"""An interpreter from conda-forge, for a project that refuses every one on this machine."""

import shutil
import subprocess
from pathlib import Path

from packaging.specifiers import SpecifierSet

from workers.runtime.cache import Cache

VERSIONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9")
"""Those that most packages have wheels for come first."""
_SECONDS = 180


def conda_python(requirement: str, cache: Cache) -> str | None:
    """None without micromamba, or where it can't install one."""
    wanted, micromamba = SpecifierSet(requirement), shutil.which("micromamba")
    version = next((each for each in VERSIONS if f"{each}.0" in wanted or f"{each}.99" in wanted), None)
    if not (micromamba and version):
        return None

    def install(folder: Path) -> None:
        prefixes = ["--prefix", str(folder / "env"), "--relocate-prefix", str(folder.with_name(version) / "env")]
        source = ["--override-channels", "--channel", "conda-forge", f"python={version}"]
        argv = [micromamba, "create", "--quiet", "--yes", *prefixes, *source]
        subprocess.run(argv, check=True, capture_output=True, timeout=_SECONDS, stdin=subprocess.DEVNULL)

    try:
        return str((cache.entry("interpreters", version, install) / "env/bin/python3").resolve())
    except subprocess.SubprocessError:
        return None
