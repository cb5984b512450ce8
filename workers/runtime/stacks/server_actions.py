"""Next.js Server Actions, as the forms that a browser without JavaScript would post."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from app.proof.ports import Route
from workers.runtime.fileset import FileSet
from workers.runtime.stacks.file_routes import declaration, url_of
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.nextjs import ACTION_KEY
from workers.runtime.stacks.plan import BootPlan

INLINE = re.compile(r"""(?m)(^[ \t]+|\{\s*)["']use server""")
TAKES_STATE_FIRST = re.compile(r"[^(]*(\(\s*\w+[^()]*,\s*\w*(?i:form|data)|=\s*(?!async)\w+\(\s*(?!async)\w)")
"""Two parameters, or a wrapper that is given a schema: the shapes of an action for useActionState."""


def routes(plan: BootPlan, built: FileSet) -> Iterator[Route]:
    manifest = json.loads(built.text(plan.in_tree(".next/server/server-reference-manifest.json")) or "{}")
    by_hash = _exports_by_hash(plan)
    found = []
    for identifier, action in manifest.get("node", {}).items():
        # A route handler that imports an action doesn't serve it.
        served = (page for page in action.get("workers", {}) if not page.endswith("/route"))
        if not (pages := sorted(served, key=lambda page: ("[" in page, len(page)))):
            continue
        file, name = by_hash.get(identifier[-40:]) or _as_listed(plan, action, pages[0])
        code, line = declaration(plan.source.text(file), name)
        fields = {f"$ACTION_ID_{identifier}": ""}
        if TAKES_STATE_FIRST.match(code):
            bound = json.dumps({"id": identifier, "bound": "$@1"}, separators=(",", ":"))
            fields = {"$ACTION_REF_1": "", "$ACTION_1:0": bound, "$ACTION_1:1": "[{}]"}
        path = url_of(pages[0].removeprefix("app").removesuffix("/page"))
        found.append(Route("POST", path, code, file, line, body_type="multipart", fixed_fields=fields, action=name))
    # One that is in none of the app's files is a library's, unless the app has some that can't be told by name.
    code = plan.source.joined(plan.source.code(*SCRIPTS))
    is_known = any(route.file for route in found) and not INLINE.search(code)
    found = [route for route in found if route.file or ("use server" in code and not is_known)]
    return iter(sorted(found, key=lambda route: (route.file, route.line)))


def _as_listed(plan: BootPlan, action: dict[str, Any], page: str) -> tuple[str, str]:
    details = {**action, **action["workers"][page]} if isinstance(action["workers"][page], dict) else action
    filename = details.get("filename", "").lstrip("./")
    return next(iter(plan.source.named(filename)), "") if filename else "", details.get("exportedName", "")


def _exports_by_hash(plan: BootPlan) -> dict[str, tuple[str, str]]:
    """Older manifests list ids alone. An id ends in the hash of a salt, a file's path and an export's name."""
    found = {}
    for file in plan.source.code(*SCRIPTS):
        text = plan.source.text(file)
        names = re.findall(r"(?m)^export\s+(?:async\s+function|const)\s+(\w+)", text) if "use server" in text else []
        for name in names:
            for prefix in ("", "/app/", ACTION_KEY, f"{ACTION_KEY}/app/"):
                found[hashlib.sha1(f"{prefix}{file}:{name}".encode()).hexdigest()] = (file, name)
    return found
