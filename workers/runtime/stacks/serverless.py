"""Code that its host serves, so that nothing in it listens: Vercel's and Netlify's functions, or an exported app."""

import json
import re
import shlex
from collections.abc import Sequence

from app.proof.ports import Route
from workers.runtime.runners.base import KIT
from workers.runtime.stacks.file_routes import exported_methods, methods_tested, url_of
from workers.runtime.stacks.plan import BootPlan, NodePackages

FUNCTION = re.compile(r"(?:(api(?:/[^/_.][^/]*?)+?)|netlify/functions/([^/_.]+?))(?:/index)?\.[cm]?[jt]s")
HANDLER = re.compile(r"export\s+default\b|module\.exports\s*=\s*(?![\s{])|\bexports\.handler\b|export .*\bhandler\b")
EXPORTED_APP = re.compile(
    r"(?s)\b(\w+)(?:: \w+)? = (?:express|require\(.express.\))\(\).*"
    r"(?:export default|exports =) (?:\(\w+, \w+\) => )?\1\b"
)


def adapt(plan: BootPlan, packages: NodePackages, files: Sequence[str]) -> bool:
    """False if there is no such code among the package's own `files`."""
    source = plan.source.under(plan.directory)
    served = {"": next((name for name in files if EXPORTED_APP.search(source.text(name))), "")}
    if not served[""]:
        served = {}
        for name in files:
            text, found = source.text(name), FUNCTION.fullmatch(name)
            if found and (HANDLER.search(text) or exported_methods(text)):
                served[path := url_of(found[1] or f".netlify/functions/{found[2]}")] = name
                methods = exported_methods(text) or methods_tested(text)
                plan.routes += [Route(method, path, text, plan.in_tree(name), 1) for method in methods]
    if served:
        # Hosts bundle these files, so their imports may lack endings, and tsx resolves them alike.
        packages.add("tsx", "^4")
        plan.start = f"node --import=tsx {KIT}/node/serve-functions.mjs {shlex.quote(json.dumps(served))}"
    return bool(served)
