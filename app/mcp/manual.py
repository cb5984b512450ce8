"""The tool reference in docs/mcp.md. `python -m app.mcp.manual` rewrites it."""

from collections.abc import Iterable
from pathlib import Path

from app import reference
from app.tools.agent import TOOLS, AnyTool
from app.tools.agent.tool import Answer, ProjectArguments

MARK = "<!-- All below is written by `python -m app.mcp.manual`. -->\n"


def reference_text() -> str:
    handlers = [f"| `{name}` | {', '.join(sorted(reference.providers_of(name)))} |" for name in reference.PATTERNS]
    return "\n".join(
        [
            "\n## Tool reference\n\nA `*` marks a required argument, and `tools/list` describes each. *The project* is"
            f" {_named(ProjectArguments.model_fields)}. Every answer also has `next_step` and `next_actions`.\n",
            *map(_section, TOOLS.values()),
            "## Reference handlers\n\n| Class | Providers |\n|---|---|",
            *handlers,
            "",
        ]
    )


def _section(tool: AnyTool) -> str:
    shared = ProjectArguments.model_fields if issubclass(tool.arguments, ProjectArguments) else {}
    own = {name: field for name, field in tool.arguments.model_fields.items() if name not in shared}
    arguments = [f"`{name}`{'*' * field.is_required()}" for name, field in own.items()] + ["the project"] * bool(shared)
    fields = _named(name for name in tool.answer.model_fields if name not in Answer.model_fields)
    return f"### {tool.name}\n\n{tool.description}\n\n- Takes {', '.join(arguments)}.\n- Answers {fields}.\n"


def _named(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    page = Path(__file__).parents[2] / "docs/mcp.md"
    page.write_text(page.read_text("utf-8").partition(MARK)[0] + MARK + reference_text(), "utf-8")
