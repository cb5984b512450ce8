"""The tool reference in docs/mcp.md. `python -m app.mcp.manual` rewrites it."""

from collections.abc import Iterable
from pathlib import Path

from app.tools.agent import TOOLS, AnyTool
from app.tools.agent.tool import Answer, ProjectArguments

MARK = "<!-- All below is written by `python -m app.mcp.manual`. -->\n"


def reference_text() -> str:
    return "\n".join(
        [
            "\n## Tool reference\n\n`tools/list` describes each tool and argument. Here a `*` marks a required one, and"
            f" *the project* is {_named(ProjectArguments.model_fields)}. Every answer also has"
            f" {_named(Answer.model_fields)}.\n",
            *map(_section, TOOLS.values()),
        ]
    )


def _section(tool: AnyTool) -> str:
    shared = ProjectArguments.model_fields if issubclass(tool.arguments, ProjectArguments) else {}
    own = {name: field for name, field in tool.arguments.model_fields.items() if name not in shared}
    arguments = [f"`{name}`{'*' * field.is_required()}" for name, field in own.items()] + ["the project"] * bool(shared)
    return f"**`{tool.name}`**: {tool.title}.\n\n- Takes {', '.join(arguments)}.\n- Answers {_answer(tool)}.\n"


def _answer(tool: AnyTool) -> str:
    """Its fields, with those that it inherits or shares given under the first tool that has them."""
    kinds = (tool.answer.__base__, tool.answer)
    base = next(other for kind in kinds for other in TOOLS.values() if other.answer is kind)
    known = Answer if base is tool else base.answer
    fields = _named(name for name in tool.answer.model_fields if name not in known.model_fields)
    return fields if base is tool else f"as `{base.name}` does" + f", and {fields}" * bool(fields)


def _named(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    page = Path(__file__).parents[2] / "docs/mcp.md"
    page.write_text(page.read_text("utf-8").partition(MARK)[0] + MARK + reference_text(), "utf-8")
