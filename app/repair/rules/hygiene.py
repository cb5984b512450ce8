"""What needs no rule of a class: secrets in the source, and files that can't be read."""

import re
import symtable
import warnings
from collections.abc import Iterator

from ast_grep_py import SgRoot

from app.repair.rules.suspicion import SURE, Suspicion
from app.repair.syntax.node import Module, Node
from app.source.files import Source, SourceFile

_SHAPED = re.compile(
    r"[sr]k_(live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9+/=]{16,}|pdl_(live|sdbx|ntfset)_[\w+/=]{20,}"
    r"|re_[A-Za-z0-9]{8}_[A-Za-z0-9]{20,}|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}|AKIA[A-Z2-7]{16}"
    r"|(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.{60,})"
)
_SECRET_NAME = re.compile(r"(secret|secret_?key|api_?key|auth_?token|password)$", re.I)
_HINTS = ("k_live_", "k_test_", "whsec_", "pdl_", '"re_', "'re_", "ghp_", "github_pat_", "AKIA", "PRIVATE KEY")
_NAMED_HINT = re.compile(r"""["'][\w+/=-]{20,}["']""")
_PLACEHOLDER = re.compile(r"example|placeholder|your|change|dummy|insecure|(.)\1{5}", re.I)


def syntax_error(file: SourceFile) -> int:
    """Its line, or 0. The app's own compiler may be newer, so only a boot can call it a fault."""
    if file.language != "python":
        # The grammar refuses a bare `&` in JSX, which compilers take. A `|` is valid wherever a `&` is.
        error = SgRoot(file.text.replace("&", "|"), file.language).root().find(kind="ERROR")
        return error.range().start.line + 1 if error else 0
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(file.text, file.path, "exec")  # Half the time of ast.parse, which builds objects.
    except SyntaxError as error:
        return error.lineno or 1
    except (ValueError, RecursionError, MemoryError):
        return 1
    return 0


def secrets(source: Source) -> Iterator[Suspicion]:
    for file in source.files:
        if any(hint in file.text for hint in _HINTS) or _NAMED_HINT.search(file.text):
            for string in filter(_is_secret, Module(file).root.all("string")):
                if string.value.startswith("AIza") and "authDomain" in file.text:
                    continue  # Firebase's key for browsers is public.
                summary = "A credential is a literal here. Rotate it, and read it from the environment."
                yield Suspicion("hard_coded_secret", "literal_secret", file.path, string.line, summary, SURE)


def _is_secret(string: Node) -> bool:
    value = string.value
    if _SHAPED.fullmatch(value):
        return "PRIVATE KEY" in value or not _PLACEHOLDER.search(value)
    holder = string.parent.key if string.parent.kind == "pair" else string.up("assign").left.key
    random = re.fullmatch(r"(?=.*\d.*\d)(?=.*[a-z])[\w+/=-]{20,}", value) and not _PLACEHOLDER.search(value)
    return bool(random and _SECRET_NAME.search(holder))
