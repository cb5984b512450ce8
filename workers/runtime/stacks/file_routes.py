"""What the frameworks that take their routes from the file layout have in common."""

import re

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


def exported_methods(text: str) -> list[str]:
    return [
        method
        for method in METHODS
        if re.search(
            rf"export\s+(async\s+)?(function|const)\s+{method}\b|\{{[^}}]*\b{method}\b[^}}]*\}}\s*(=|from|;|$)", text
        )
    ]


def methods_tested(text: str) -> list[str]:
    """Those of one handler for every method."""
    named = [method for method in METHODS if re.search(rf"(?:==?|case)\s*[\"']{method}[\"']", text)]
    return named or ["POST" if re.search(r"\.body\b|bodyParser|req\w*\.(json|text)\(", text) else "GET"]


def declaration(text: str, name: str) -> tuple[str, int]:
    """A top-level declaration's text, up to the next export, and its line."""
    start = re.search(rf"(?m)^(export\s+)?((async\s+)?function\s+|const\s+){re.escape(name)}\b", text) if name else None
    if not start:
        return text, 1
    following = re.compile(r"(?m)^export\s|^// @ts-ignore\n;\(globalThis").search(text, start.end())
    # The schema that validates a form is usually declared just above its action.
    code = text[start.start() : following.start() if following else None]
    schemas = (re.search(rf"(?ms)^const {word}\b.*?^\S.*?$", text) for word in set(re.findall(r"\w+Schema\b", code)))
    return "\n".join([code, *sorted(schema[0] for schema in schemas if schema)]), text.count("\n", 0, start.start()) + 1


def url_of(folder: str) -> str:
    parts = [part for part in folder.split("/") if part and not part.startswith(("(", "@"))]
    return "/" + "/".join(re.sub(r"^\[+(?:\.\.\.)?([^\]=]+)(?:=\w+)?\]+$", r"{\1}", part) for part in parts)
