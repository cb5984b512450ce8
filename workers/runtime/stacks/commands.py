"""Shell commands as projects write them down: in a Procfile, a README, a Dockerfile or a host's settings."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator

from workers.runtime.fileset import FileSet

WRITTEN_IN = ("readme.md", "readme.rst", "readme.txt", "readme", "makefile", "start.sh", "run.sh", "entrypoint.sh")
HOST_SETTINGS = ("render.yaml", "railway.json", "railway.toml", "nixpacks.toml", ".replit", "app.yaml", "fly.toml")


def procfile(source: FileSet) -> dict[str, str]:
    return dict(re.findall(r"(?m)^([\w-]+):[ \t]*(\S.*?)\s*$", source.text("Procfile")))


def documented(source: FileSet) -> Iterator[str]:
    """Lines that may be commands, the most binding first."""
    yield from (command for name, command in procfile(source).items() if name in ("release", "web"))
    for line in re.findall(r"(?m)^(?:CMD|ENTRYPOINT)\s+(.*)", source.text("Dockerfile").replace("\\\n", " ")):
        with contextlib.suppress(ValueError, TypeError):
            parts = json.loads(line)
            line = parts[-1] if "-c" in parts[:2] else shlex.join(parts)
        yield line
    for name in HOST_SETTINGS:
        yield from re.findall(
            r"(?im)\b(?:startCommand|run|cmd|entrypoint)\"?\s*[:=]\s*\"?([^\"\n]+)", source.text(name)
        )
    for name in source.files:
        if name.lower() in WRITTEN_IN:
            for line in source.text(name).replace("\\\n", " ").splitlines():
                yield from re.findall(r"`([^`]+)`", line) or [line.strip().removeprefix("$ ").removeprefix("@")]


def steps(command: str) -> list[list[str]]:
    """The words of each command in `a && b; c`, and of a pipe's one that does the work. Empty if it isn't shell."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="&;|")
    lexer.whitespace_split = True
    found: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word == "|" and found[-1][:1] in (["yes"], ["echo"], ["cat"]):
                found[-1] = []
            elif word in ("&&", ";", "&", "||", "|"):
                found.append([word] if word == "|" else [])
            else:
                found[-1].append(word)
    except ValueError:
        return []
    return [words for words in found if words and words[0] != "|"]


def split_env(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """The assignments before a command, and the command."""
    env = {}
    while words and (re.match(r"\w+=", words[0]) or words[0] in ("env", "cross-env", "exec", "export")):
        name, equals, value = words[0].partition("=")
        if equals and "$" not in value:
            env[name] = value
        words = words[1:]
    return env, words


def joined(words: list[str]) -> str:
    """Quoted for a shell, which may still expand variables."""
    return " ".join(
        f'"{word}"' if re.fullmatch(r"[\w${}:=.\-/]*\$[\w${}:=.\-/]*", word) else shlex.quote(word) for word in words
    )


def deployment(source: FileSet) -> str:
    """What a host is told about installing and building the app."""
    return source.joined(("Dockerfile", "vercel.json", "netlify.toml", *HOST_SETTINGS, "build.sh", "Procfile"))


def optional(worker: str) -> str:
    """A process that was only guessed at. If it ends, its shell stays, and the app goes on."""
    return f"{worker}; kill -STOP $$"
