"""twinproof.yaml: what can't be guessed about starting and driving an app. It can't make anything green."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from app.errors import BadInput
from app.proof.ports import Launch
from app.text import decode

NAMES = ("twinproof.yaml", "twinproof.yml")
MAX_BYTES = 256 * 1024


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


class Step(_Strict):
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
    def _one_action(self) -> "Step":
        if sum(action is not None for action in (self.request, self.seed, self.buy, self.story)) != 1:
            raise ValueError("a step needs exactly one of `request`, `seed`, `buy` and `story`")
        return self


class Flow(_Strict):
    """Takes a new customer as far as the request that involves a provider."""

    name: str | None = None
    steps: list[Step] = Field(min_length=1, max_length=30)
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
    steps: list[Step] = Field(min_length=1, max_length=30)
    expect: list[Expectation] = Field(min_length=1)


class Manifest(_Strict):
    directory: Annotated[str, AfterValidator(_inside)] | None = None
    """The app's folder, when it isn't the project's root."""
    start: str | None = None
    build: str | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    setup: list[str] = []
    """Commands to run before each start, such as migrations."""
    services: list[Literal["postgres", "redis"]] = []
    env: dict[str, str | bool] = {}
    """Values may hold `${stripe.api_key}`, `${stripe.webhook_secret}`, `${ORIGIN}`, `${POSTGRES_URL}`."""
    webhooks: dict[str, str] = {}
    """The path that takes each provider's webhooks."""
    flows: list[Flow] = Field(default=[], max_length=8)
    checks: list[DeclaredCheck] = Field(default=[], max_length=20)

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


def parse_manifest(data: bytes, name: str = NAMES[0]) -> Manifest:
    if len(data) > MAX_BYTES:
        raise BadInput(cause=f"{name} is larger than {MAX_BYTES // 1024} KiB.", next_step="Shorten it.")
    text = decode(data)
    try:
        if alias := next((event for event in yaml.parse(text) if isinstance(event, yaml.AliasEvent)), None):
            line = alias.start_mark.line + 1 if alias.start_mark else 1
            raise BadInput(cause=f"{name}, line {line}: YAML aliases are not read.", next_step="Write the value out.")
        return Manifest.model_validate(yaml.load(text, _Loader) or {})
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        hint = "Indent with spaces, not tabs." if "\\t" in str(error) else "Correct the YAML."
        problem = getattr(error, "problem", None) or "it can't be read as YAML"
        raise BadInput(cause=f"{name}, line {mark.line + 1 if mark else 1}: {problem}.", next_step=hint) from error
    except ValidationError as error:
        raise _explained(name, text, error) from error


class _Loader(yaml.SafeLoader):
    """Dates stay text, as a request's JSON needs them, and an unusable value is a YAML error."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return node.value if node.tag.endswith(":timestamp") else super().construct_object(node, deep)
        except (ValueError, KeyError) as error:
            raise yaml.MarkedYAMLError(problem="this value can't be read", problem_mark=node.start_mark) from error


def _explained(name: str, text: str, error: ValidationError) -> BadInput:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"])) or "the top level"
    problem, hint = first["msg"].removeprefix("Value error, "), "See docs/manifest.md."
    if first["type"] == "extra_forbidden":
        models = (Manifest, Flow, Step, Purchase, DeclaredCheck, Expectation)
        known = {field.alias or key for model in models for key, field in model.model_fields.items()}
        near = get_close_matches(str(first["loc"][-1]).lower(), known, n=1)
        problem, hint = "there is no such setting", f"Did you mean `{near[0]}`?" if near else hint
    return BadInput(cause=f"{name}, line {_line_of(text, first['loc'])}: {where}: {problem}.", next_step=hint)


def _line_of(text: str, path: tuple[int | str, ...]) -> int:
    node = yaml.compose(text, yaml.SafeLoader)
    line = node.start_mark.line if node else 0
    for part in path:
        if isinstance(node, yaml.MappingNode) and (pair := next((p for p in node.value if p[0].value == part), None)):
            line, node = pair[0].start_mark.line, pair[1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
