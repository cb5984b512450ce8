"""The environment variables that a tree reads, and the values that it suggests for them."""

import ast
import io
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass

from dotenv import dotenv_values

from app.source.files import Source, SourceFile
from app.source.python_syntax import parse_python
from app.text import decode

_NAME = r"(?P<name>[A-Za-z_][A-Za-z0-9_]*)"
_UPPER = r"(?P<name>[A-Z][A-Z0-9_]{2,})"
_QUOTE = "[\"'`]"
_READS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:process|import\.meta|Bun)\.env\??\.{_NAME}",
        rf"\benv\??\.{_UPPER}\b",
        rf"(?:\benv|environ)\[\s*{_QUOTE}{_NAME}{_QUOTE}\s*\]",
        rf"(?:environ\.(?:get|setdefault)|getenv|\benv\.get)\(\s*{_QUOTE}{_NAME}{_QUOTE}",
        rf"\b(?:\w*[eE]nv\w*(?:\.\w+)?|config(?:\.get\w*)?|required?\w*|need|must\w*|setting)\(\s*{_QUOTE}{_UPPER}{_QUOTE}",
        rf"[cC]onfig\w*\.get\w*(?:<[^<>]*>)?\(\s*{_QUOTE}{_UPPER}{_QUOTE}",
        rf"\b{_UPPER}\s*:\s*(?:z\s*\.|str\(|Joi\.)",
    )
]
_OPTIONAL_IN_ZOD = re.compile(rf"\b{_UPPER}\s*:\s*z\b(?:(?![A-Z0-9_]{{3}}\s*:)[^}}]){{0,400}}?\.(?:optional|default)\(")
_FALLBACK = re.compile(r"""\)?!?\s*(?:,|\|\||\?\?|or\b)\s*(?:default\s*=\s*)?(?:["'`]([^"'`\n]*)["'`]|([\w.]+))""")
_DESTRUCTURED = re.compile(
    r"""\{([^{}]*)\}\s*(?:=\s*(?:process\.env|Deno\.env\.toObject\(\))|from\s*["'](?:\$env/static|astro:env)/)"""
)
_AWS = "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_REGION"
_READ_BY_PACKAGE = {
    "next-auth": "AUTH_SECRET NEXTAUTH_SECRET NEXTAUTH_URL AUTH_TRUST_HOST",
    "@auth/sveltekit": "AUTH_SECRET AUTH_TRUST_HOST",
    "@auth/express": "AUTH_SECRET AUTH_TRUST_HOST",
    "better-auth": "BETTER_AUTH_SECRET BETTER_AUTH_URL",
    "@clerk/nextjs": "NEXT_PUBLIC_CLERK_PUBLISHABLE_KEY CLERK_SECRET_KEY",
    "@clerk/express": "CLERK_PUBLISHABLE_KEY CLERK_SECRET_KEY",
    "@clerk/fastify": "CLERK_PUBLISHABLE_KEY CLERK_SECRET_KEY",
    "@clerk/nextjs/webhooks": "CLERK_WEBHOOK_SIGNING_SECRET",
    "@clerk/express/webhooks": "CLERK_WEBHOOK_SIGNING_SECRET",
    "openai": "OPENAI_API_KEY",
    "@ai-sdk/openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "@anthropic-ai/sdk": "ANTHROPIC_API_KEY",
    "@ai-sdk/anthropic": "ANTHROPIC_API_KEY",
    "@aws-sdk/client-s3": _AWS,
    "boto3": _AWS,
    "@upstash/redis": "UPSTASH_REDIS_REST_URL UPSTASH_REDIS_REST_TOKEN",
    "upstash_redis": "UPSTASH_REDIS_REST_URL UPSTASH_REDIS_REST_TOKEN",
    "@vercel/kv": "KV_REST_API_URL KV_REST_API_TOKEN",
}
"""What libraries read by themselves, so that an app's source need not name it."""
_IMPORTED = re.compile(r"""(?:from|require\()\s*["']([^"']+)["']|^\s*(?:from|import)\s+(\w+)(?![^\n]*["'])""", re.M)
_EXAMPLE = re.compile(r"example|sample|template|dist|defaults", re.I)

# It warns of each line of prose in an example file, and names no file.
logging.getLogger("dotenv.main").setLevel(logging.ERROR)


@dataclass
class Variable:
    name: str
    has_default: bool = False
    """The code goes on with a value of its own when the variable is unset."""
    default: str | None = None
    example: str | None = None
    configured: str | None = None
    """Its value in the user's own env file."""
    is_optional: bool = False
    """The code is written to go on without it, if only with an empty text."""
    may_be_absent: bool = False
    """A schema of the app's settings says so."""
    is_list: bool = False
    """It is read as a JSON array."""


def variables(source: Source) -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for file in source.files:
        for variable in _read_by(file):
            known = found.setdefault(variable.name, variable)
            known.has_default = known.has_default and variable.has_default
            known.default = known.default or variable.default
            known.is_list |= variable.is_list
            known.may_be_absent |= variable.may_be_absent
    for name in _read_by_libraries(source.code):
        found.setdefault(name, Variable(name))
    for path in source.env_files:
        values = dotenv_values(stream=io.StringIO(decode(path.read_bytes())), interpolate=False)
        for name, value in values.items():
            variable = found.setdefault(name, Variable(name))
            if value in (f"${{{name}}}", f"${name}"):
                continue  # A template for `envsubst`.
            if _EXAMPLE.search(path.name):
                variable.example = value or variable.example
            else:
                variable.configured = value or variable.configured
    return found


def _read_by_libraries(code: str) -> Iterator[str]:
    for imported in dict.fromkeys(a or b for a, b in _IMPORTED.findall(code)):
        for package, names in _READ_BY_PACKAGE.items():
            yield from names.split() if f"{imported}/".startswith(f"{package}/") else ()
        if provider := re.fullmatch(r"(?:next-auth|@auth/\w+)/providers/(google|discord|facebook|gitlab)", imported):
            yield from (f"AUTH_{provider[1].upper()}_{part}" for part in ("ID", "SECRET"))


def _read_by(file: SourceFile) -> Iterator[Variable]:
    code = file.code
    for pattern in _READS:
        for read in pattern.finditer(code):
            in_call = read[0][-1] in "\"'`"
            fallback = _FALLBACK.match(code, read.end())
            if fallback and fallback[0].lstrip(")! ").startswith(",") and (not in_call or fallback[0][0] == ")"):
                fallback = None
            usable = bool(fallback and (fallback[1] or fallback[2] not in (None, "None", "null", "undefined")))
            yield Variable(read["name"], usable, fallback[1] if fallback else None, is_optional=bool(fallback))
    yield from (Variable(name, may_be_absent=True) for name in _OPTIONAL_IN_ZOD.findall(code))
    for group in _DESTRUCTURED.findall(code):
        for entry in group.split(","):
            if named := re.match(r"\s*(\w+)(?:\s*:\s*\w+)?(\s*=\s*(?:['\"]([^'\"]*))?)?", entry):
                yield Variable(named[1], bool(named[2]) and named[3] != "", named[3])
    if re.search(r"process\.env\[\w|environ(\.get\(|\[)\w|(getenv|\benv\.get)\(\w", code):
        # The names are looked up in a loop or through a helper.
        yield from (Variable(name) for name in re.findall(r"""["']([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)["']""", code))
    if file.language == "python" and "BaseSettings" in code:
        yield from _settings_fields(file.text)


def _settings_fields(text: str) -> Iterator[Variable]:
    try:
        classes = [node for node in ast.walk(parse_python(text)) if isinstance(node, ast.ClassDef)]
    except (SyntaxError, RecursionError):
        return
    for node in classes:
        if not any("Settings" in ast.unparse(base) for base in node.bases):
            continue
        prefix = re.search(r"env_prefix\s*=\s*'(\w*)'", ast.unparse(node))
        for field in node.body:
            if not (isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name)):
                continue
            value = ast.unparse(field.value) if field.value else ""
            alias = re.search(r"(?:alias|env)='(\w+)'", value)
            name = alias[1] if alias else ((prefix[1] if prefix else "") + field.target.id).upper()
            required = value in ("", "''", "None") or bool(re.match(r"Field\((\.\.\.|(?!default)\w+=)", value))
            is_list = bool(re.match(r"(?i)(list|set|tuple)\[[^|]*$", ast.unparse(field.annotation)))
            default = value[1:-1] if value.startswith("'") else None
            yield Variable(name, not required, default, may_be_absent=value == "None", is_list=is_list)
