"""Builds the native modules in /deps, keeping each result in /built under the hash of its package."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

MODULES = Path("/deps/node_modules")
BUILT = Path("/built")
# Unoptimised, SQLite compiles in a fraction of the time.
BUILD_ENV = {"CFLAGS": "-O0", "CXXFLAGS": "-O0", "JOBS": "max", "npm_config_build_from_source": "true"}


def content_hash(package: Path) -> str:
    hasher = hashlib.sha256()
    for path in sorted(path for path in package.rglob("*") if path.is_file()):
        hasher.update(bytes(path.relative_to(package)) + hashlib.sha256(path.read_bytes()).digest())
    return hasher.hexdigest()


def build(package: Path, npm: list[str]) -> bool:
    kept = BUILT / content_hash(package)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if kept.is_dir():
            shutil.copytree(kept, package, dirs_exist_ok=True)
            return True
        name = str(package.relative_to(MODULES))
        manifest = json.loads(Path("/deps/package.json").read_text())
        Path("/deps/package.json").write_text(json.dumps({**manifest, "allowScripts": {name: True}}))
        if subprocess.run([*npm, "rebuild", name], env={**os.environ, **BUILD_ENV}).returncode:
            return False
        unfinished = kept.with_suffix(".unfinished")
        unfinished.mkdir(exist_ok=True)
        for binary in package.rglob("*.node"):
            if "obj.target" not in binary.parts:
                copy = unfinished / binary.relative_to(package)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(binary, copy)
        unfinished.rename(kept)
        return True


def main() -> None:
    needed = json.loads(Path("/deps/package.json").read_text())["dependencies"]
    for recipe in [*MODULES.glob("*/binding.gyp"), *MODULES.glob("@*/*/binding.gyp")]:
        package = recipe.parent
        ships_binary = any("linux" in str(path) for path in package.rglob("*.node"))
        # Others are mostly optional speed-ups, and the app says so at boot if one was not.
        if not ships_binary and not build(package, sys.argv[1:]) and str(package.relative_to(MODULES)) in needed:
            sys.exit(1)


if __name__ == "__main__":
    main()
