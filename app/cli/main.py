"""The `twinproof` command."""

import importlib
import os
import sys
from functools import cache
from typing import Any

import click

from app.cli import commands, memory
from app.errors import Cancelled, TwinproofError

_WHOLE_PROCESS = object()


@cache
def _command_names() -> tuple[str, ...]:
    files = (name for name in os.listdir(commands.__path__[0]) if name.endswith(".py") and name[0].isalpha())
    return tuple(sorted(name.removesuffix(".py").replace("_", "-") for name in files))


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        memory.for_a_command()
        return super().main(*arguments, **options)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return super().__call__(*arguments, obj=_WHOLE_PROCESS, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_command_names())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            if ctx.obj is _WHOLE_PROCESS:
                from workers.runtime import scratch

                ctx.with_resource(scratch.own_folder())
            return super().invoke(ctx)
        except click.UsageError as error:
            if as_json:
                _print_error("bad_input", error.format_message(), "See --help.")
            raise
        except TwinproofError as error:
            if as_json:
                _print_error(error.code, error.cause, error.next_step)
            message = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in error.cause)
            click.echo(f"{click.style('Error:', fg='red', bold=True)} {message}\n{error.next_step}", err=True)
            sys.exit(ctx.meta.get("signal_status", 3) if isinstance(error, Cancelled) else 2)
        except KeyboardInterrupt:
            sys.exit(130)


def _print_error(code: str, cause: str, next_step: str) -> None:
    import json

    click.echo(json.dumps({"error": code, "reason": cause, "next_step": next_step, "green_allowed": False}, indent=2))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="twinproof", prog_name="twinproof")
def main() -> None:
    """Prove a fix by running the real app, before and after the diff, against twins of its providers."""
