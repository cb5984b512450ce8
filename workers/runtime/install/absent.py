"""Stands in for an npm package that can't be had, such as a private one. Any use of it throws."""

import json
import re
from urllib.parse import unquote

from workers.runtime.stacks.modules import PACKAGE
from workers.runtime.stacks.plan import NodePackages

MOST_ABSENT = 8
_FROM_GIT = re.compile(r"git[+:@]|github:|https://github\.com/|\w[\w.-]*/[\w.-]+(#|$)")
_MODULE = """const refuse = () => { throw new Error(%s); };
const absent = new Proxy(function () {}, {
  get: (_, name) => (typeof name === "symbol" || name === "__esModule" || name === "then" ? undefined : absent),
  apply: refuse,
  construct: refuse,
});
module.exports = absent;
"""


def not_found(packages: NodePackages, output: str) -> list[str]:
    """The project's own dependencies that an install's output says are not there."""
    refusals = "\n".join(line for line in unquote(output).splitlines() if re.search(r"\b404\b|Not found", line))
    addresses = " ".join(re.findall(r"https?://[^\s\"']+", refusals))
    addresses = re.sub(r"(/@[\w.-]+)/", r"\1|", addresses)
    names = (name for name in packages.wanted if name not in packages.added and PACKAGE.fullmatch(name))
    return [
        name for name in names if re.search(rf"(?<!/-)/{re.escape(name.replace('/', '|'))}(/-/|:?(\s|$))", addresses)
    ]


def unfetched(packages: NodePackages, output: str) -> list[str]:
    """Those that come from a git repository, if the install failed on one."""
    from_git = [name for name, version in packages.wanted.items() if _FROM_GIT.match(version)]
    return from_git if re.search(r"\bgit\b|codeload\.github\.com", output) else []


def files_for(name: str) -> dict[str, str]:
    folder = f"/deps/node_modules/{name}"
    manifest = {"name": name, "version": "0.0.0", "exports": {".": "./index.js", "./*": "./index.js"}}
    message = json.dumps(f"{name} could not be fetched, so it was not installed.")
    return {f"{folder}/package.json": json.dumps(manifest), f"{folder}/index.js": _MODULE % message}
