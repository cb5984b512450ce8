"""twinproof.yaml: what can't be guessed about starting and driving an app. It can't make anything green."""

import math
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from app import plain_yaml
from app.errors import BadInput
from app.proof.ports import Launch
from app.text import decode, slip

NAMES = ("twinproof.yaml", "twinproof.yml")
MAX_BYTES = 256 * 1024
_TEXT = "tag:yaml.org,2002:str"
_NO_NUMBER = re.compile(r":|^[-+]?0[0-9_]+$|^[^.]{19}[^.]*$")
"""A time of day, a postcode with a leading zero, or an id that is too long for JSON."""


def _request_line(text: str) -> str:
    if not re.fullmatch(r"(GET|POST|PUT|PATCH|DELETE) +/\S*", text.strip(), re.I):
        raise ValueError("write a method and a path, such as `POST /orders`")
    method, path = text.split()
    return f"{method.upper()} {path}"


def _inside(folder: str) -> str:
    if folder.startswith(("/", "\\")) or ".." in re.split(r"[\\/]", folder):
        raise ValueError("the folder has to be inside the project")
    return folder.replace("\\", "/")


RequestLine = Annotated[str, AfterValidator(_request_line)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)


class Purchase(_Strict):
    """A purchase that starts outside the app, as from a payment link."""

    provider: str = "stripe"
    kind: Literal["checkout", "payment", "subscription"] = "checkout"
    metadata: dict[str, str] = {}
    reference: str | None = None
    customer: str | None = None
    price: str | None = None


class DeclaredStep(_Strict):
    """Exactly one of `request`, `seed`, `buy` and `story`."""

    request: RequestLine | None = None
    body: dict[str, Any] | None = Field(default=None, alias="json")
    form: dict[str, Any] | None = None
    headers: dict[str, str] = {}
    seed: str | None = None
    """The table that `row` goes into."""
    row: dict[str, Any] = {}
    buy: Purchase | None = None
    story: str | None = None
    """What happens at the provider, with its webhooks: `payment`, `refund`, `cancellation`, `renewal`."""
    save: dict[str, str] = {}
    """Names for later steps' `${name}`, each with a dotted path into the answer or the row."""

    @model_validator(mode="after")
    def _one_action(self) -> "DeclaredStep":
        if sum(action is not None for action in (self.request, self.seed, self.buy, self.story)) != 1:
            raise ValueError("a step needs exactly one of `request`, `seed`, `buy` and `story`")
        return self


class Flow(_Strict):
    """Takes a new customer as far as the request that involves a provider."""

    name: str | None = None
    steps: list[DeclaredStep] = Field(min_length=1, max_length=30)
    read_backs: list[RequestLine] = []


class Expectation(_Strict):
    """About the last answer (`status`, `json`), the twins' ledger (`calls`), or rows (`table`)."""

    status: int | None = None
    body: dict[str, Any] | None = Field(default=None, alias="json")
    """Values by dotted path."""
    calls: str | None = None
    """A provider's operation, such as `emails.send`."""
    table: str | None = None
    where: dict[str, Any] = {}
    """Values by dotted path, which the calls' parameters or the rows have to hold."""
    count: int | None = None
    """How many calls or rows match. Without it, at least one."""

    @model_validator(mode="after")
    def _expects_something(self) -> "Expectation":
        if all(part is None for part in (self.status, self.body or None, self.calls, self.table)):
            raise ValueError("an expectation needs `status`, `json`, `calls` or `table`")
        return self


class DeclaredCheck(_Strict):
    """The author's own check, for a bug outside the built-in classes. Its flip is `proven_declared`, never green."""

    name: str
    steps: list[DeclaredStep] = Field(min_length=1, max_length=30)
    expect: list[Expectation] = Field(min_length=1)


class KnownFinding(_Strict):
    """A fault that the team lives with. `check` stops listing it. It has no say in a proof."""

    id: str
    """As `check` prints it, or a class id for all of that class."""
    reason: str = Field(min_length=1)


class Manifest(_Strict):
    directory: Annotated[str, AfterValidator(_inside)] | None = None
    """The app's folder, when it isn't the project's root."""
    start: str | None = None
    build: str | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    setup: list[str] = []
    """Commands to run before each start, such as migrations."""
    services: list[Literal["postgres", "redis", "mongodb", "mariadb"]] = []
    env: dict[str, str | bool] = {}
    """Values may hold `${stripe.api_key}`, `${stripe.webhook_secret}`, `${ORIGIN}`, `${POSTGRES_URL}`."""
    webhooks: dict[str, str] = {}
    """The path that takes each provider's webhooks."""
    flows: list[Flow] = Field(default=[], max_length=8)
    checks: list[DeclaredCheck] = Field(default=[], max_length=20)
    known: list[KnownFinding] = Field(default=[], max_length=100)

    @property
    def launch(self) -> Launch:
        return Launch(self.directory, self.start, self.build, self.port, tuple(self.setup), tuple(self.services))

    @property
    def variables(self) -> dict[str, str]:
        return {name: str(value).lower() if isinstance(value, bool) else value for name, value in self.env.items()}


def find_manifest(tree: Path) -> Path | None:
    return next((path for path in sorted(tree.iterdir()) if path.name.lower() in NAMES and path.is_file()), None)


def read_manifest(tree: Path) -> Manifest:
    path = find_manifest(tree)
    return parse_manifest(path.read_bytes(), path.name) if path else Manifest()


def parse_checks(text: str | bytes, name: str = "the check") -> list[DeclaredCheck]:
    """The `checks` of a twinproof.yaml, given by themselves."""
    checks = parse_manifest(text.encode(errors="replace") if isinstance(text, str) else text, name).checks
    if not checks:
        raise BadInput(cause=f"There is no check in {name}.", next_step="Put it under `checks:`; see docs/manifest.md.")
    return checks


def parse_manifest(data: bytes, name: str = NAMES[0]) -> Manifest:
    if len(data) > MAX_BYTES:
        raise BadInput(cause=f"{name} is larger than {MAX_BYTES // 1024} KiB.", next_step="Shorten it.")
    text = decode(data)
    try:
        return Manifest.model_validate(plain_yaml.load(text, _Loader) or {})
    except yaml.YAMLError as error:
        line, problem = plain_yaml.explain(text, error)
        hint = slip(text, line, indented=True) or "Correct the YAML."
        raise BadInput(cause=f"{name}, line {line}: {problem}.", next_step=hint) from error
    except ValidationError as error:
        raise _explained(name, text, error) from error


class _Loader(plain_yaml.SafeLoader):
    """Only what a request's JSON can hold. What YAML would turn into another number or a date stays as written."""

    def construct_document(self, node: yaml.Node) -> Any:
        for key, table in node.value if isinstance(node, yaml.MappingNode) else ():
            for _, value in table.value if key.value == "env" and isinstance(table, yaml.MappingNode) else ():
                value.tag = _TEXT if _kind(value) in ("int", "float") else value.tag
        return super().construct_document(node)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.MappingNode):
            for key, _ in node.value:
                key.tag = key.tag if _kind(key) == "merge" else _TEXT
        elif _kind(node) == "timestamp" or (_kind(node) in ("int", "float") and _NO_NUMBER.search(str(node.value))):
            node.tag = _TEXT
        try:
            value = super().construct_object(node, deep)
        except (ValueError, LookupError) as error:
            raise plain_yaml.refusal("this value can't be read", node) from error
        if _kind(node) not in ("map", "seq", "str", "int", "float", "bool", "null") or not _fits_json(value):
            raise plain_yaml.refusal("this value can't be sent to an app", node)
        return value


def _kind(node: yaml.Node) -> str:
    return node.tag.rpartition(":")[2]


def _fits_json(value: Any) -> bool:
    if isinstance(value, str):
        return not re.search("[\0\ud800-\udfff]", value)
    return not isinstance(value, float) or math.isfinite(value)


def _explained(name: str, text: str, error: ValidationError) -> BadInput:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"])) or "the top level"
    problem, hint = first["msg"].removeprefix("Value error, "), "See docs/manifest.md."
    if first["type"] == "extra_forbidden":
        models = (Manifest, Flow, DeclaredStep, Purchase, DeclaredCheck, Expectation, KnownFinding)
        known = {field.alias or key for model in models for key, field in model.model_fields.items()}
        near = get_close_matches(str(first["loc"][-1])[:80].lower(), known, n=1)
        problem, hint = "there is no such setting", f"Did you mean `{near[0]}`?" if near else hint
    line = _line_of(text, first["loc"])
    return BadInput(cause=f"{name}, line {line}: {where[:200]}: {problem}.", next_step=slip(text, line) or hint)


def _line_of(text: str, path: tuple[int | str, ...]) -> int:
    node = yaml.compose(text, plain_yaml.SafeLoader)
    line = node.start_mark.line if node else 0
    for part in path:
        if isinstance(node, yaml.MappingNode) and (pair := next((p for p in node.value if p[0].value == part), None)):
            line, node = pair[0].start_mark.line, pair[1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
