"""The tool reference in docs/mcp.md. `python -m app.mcp.manual` rewrites it."""

from pathlib import Path
from typing import Any

from app.guide import reference
from app.tools.agent import TOOLS, AnyTool

MARK = "<!-- All below is written by `python -m app.mcp.manual`. -->\n"


def reference_text() -> str:
    handlers = [f"| `{name}` | {', '.join(sorted(reference.providers_of(name)))} |" for name in reference.PATTERNS]
    return "\n".join(
        [
            "\n## Tool reference\n\nA `*` marks a required argument. Every answer also has `next_step` and"
            " `next_actions`.\n",
            *map(_section, TOOLS.values()),
            "## Reference handlers\n\n| Class | Providers |\n|---|---|",
            *handlers,
            "",
        ]
    )


def _section(tool: AnyTool) -> str:
    schema = tool.arguments.model_json_schema()
    required = schema.get("required", [])
    rows = [
        _row(name, field, name in required)
        for name, field in sorted(schema["properties"].items(), key=lambda item: item[0] not in required)
    ]
    fields = ", ".join(f"`{name}`" for name in tool.answer.model_fields if name not in ("next_step", "next_actions"))
    table = "\n".join(["| Argument | Type | Meaning |", "|---|---|---|", *rows])
    hints = " Read-only." * tool.read_only + " Destructive." * tool.destructive
    return f"### {tool.name}\n\n{tool.description}{hints}\n\n{table}\n\nAnswer: {fields}.\n"


def _row(name: str, field: dict[str, Any], required: bool) -> str:
    default = f" Default {field['default']}." if field.get("default") else ""
    kind = field.get("type") or field["anyOf"][0].get("type", "object")
    return f"| `{name}`{'*' * required} | {kind} | {field.get('description', '')}{default} |"


if __name__ == "__main__":
    page = Path(__file__).parents[2] / "docs/mcp.md"
    page.write_text(page.read_text("utf-8").partition(MARK)[0] + MARK + reference_text(), "utf-8")
