"""`gather_modules.py LAYOUT`: makes /deps/node_modules the one folder that an app needs mounted.

The node_modules of a workspace's members and the packages that Twinproof adds move into it,
and links to the project's packages lead into the tree.
"""

import json
import os
import shutil
import sys
from pathlib import Path

DEPS, TREE = Path("/deps"), Path("/app")
MODULES = DEPS / "node_modules"
ADDED = DEPS / ".added/node_modules"
# Tools write to these, and node_modules is read-only.
WRITTEN_TO = (".prisma", ".cache", ".vite", ".vite-temp", ".astro", ".nitro")


def main() -> None:
    layout = json.loads(sys.argv[1])
    moves = {DEPS / member / "node_modules": Path(".members", member, "node_modules") for member in layout["members"]}
    moves |= {ADDED: Path(".added/node_modules"), MODULES: Path()}

    def final(path: Path) -> Path:
        for folder, place in moves.items():
            if path.is_relative_to(folder):
                return TREE / "node_modules" / place / path.relative_to(folder)
        return TREE / layout["root"] / path.relative_to(DEPS) if path.is_relative_to(DEPS) else path

    def point(link: Path, target: Path) -> None:
        link.parent.mkdir(parents=True, exist_ok=True)
        if link.is_symlink():
            link.unlink()
        if not link.exists():
            link.symlink_to(os.path.relpath(target, final(link).parent))

    for folder in moves:
        folder.mkdir(parents=True, exist_ok=True)
        for link in (path for pattern in ("*", "@*/*", ".bin/*") for path in folder.glob(pattern)):
            if link.is_symlink():
                point(link, final(Path(os.path.normpath(link.parent / os.readlink(link)))))
        for name in WRITTEN_TO:
            point(folder / name, TREE / ".generated/node_modules" / name)
    for name in layout["added"]:
        # It takes the place of any version that came as another package's peer.
        for folder in moves.keys() - {ADDED}:
            shutil.rmtree(folder / name, ignore_errors=True)
        point(MODULES / name, final(ADDED / name))
    for program in ADDED.glob(".bin/*"):
        point(MODULES / ".bin" / program.name, final(program))
    for name, target in layout["links"].items():
        point(MODULES / name, TREE / target)
    for folder, place in moves.items():
        if folder != MODULES:
            (MODULES / place).parent.mkdir(parents=True, exist_ok=True)
            folder.rename(MODULES / place)


if __name__ == "__main__":
    main()
