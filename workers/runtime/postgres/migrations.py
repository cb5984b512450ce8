"""Applies a project's SQL files with psql, within the container."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

from app.proof.ports import CannotRun
from workers.runtime.container import Container
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.postgres import gaps
from workers.runtime.stacks.modules import SCRIPTS
from workers.runtime.stacks.plan import Database

FOLDER = "/run/migrations"
SUPABASE = Path(__file__).with_name("supabase.sql")
FAILURE = re.compile(r"(?ms)^psql:(\d+):(\d+): ERROR: +([^\n]*).*?^psql:\d+:\d+: STATEMENT: +(.*?)(?=^psql:|\Z)")
EXISTING = """
SELECT table_name::text, array_agg(column_name::text) FROM information_schema.columns
WHERE table_schema = 'public' GROUP BY 1
"""
TYPES = re.compile(r"\bpublic: \{\s+Tables: \{")
CREATION = re.compile(r'(?i)CREATE TABLE (?:IF NOT EXISTS )?(?:public\.)?"?(\w+)"? ?\([^;`]*+;')
REWRITES = (
    (r"(?m)^\\(un)?restrict\b.*|^\\c(onnect)?\s.*", ""),
    (r"(?i),\s*MAINTAIN\b(?=[\w\s,]*\bON\b)|\bMAINTAIN\s*,(?=[\w\s,]*\bON\b)", ""),
    (r'(?i)("?(?:extensions|public)"?\.)?"?\b(vector|halfvec)"?\s*\(\d+\)', "text"),
    (r"(?i)\bDEFAULT CURRENT_TIMESTAMP\b(?!\s*\()", "DEFAULT now()"),
)
"""What a newer pg_dump writes, a type that this server may lack, and a default that would miss the app's clock."""
FOREIGN_TO_THIS_SERVER = re.compile(
    r'extension "[^"]*" (is not available|does not exist|already exists)|could not open extension control file'
    r'|unrecognized configuration parameter|(role|access method) "[^"]*" does not exist|unrecognized privilege'
    r'|(schema|role|database|publication) "[^"]*" already exists|is already member of publication'
    r'|type "(\w+\.)?(vector|halfvec)" does not exist|(schema|type) "(pgsodium|graphql|pgmq)\w*" does not exist'
    # Projects that were built by prompting repeat a policy, or insert rows for users of their live database.
    r'|(policy|trigger|constraint) ".*" for (table|relation) "[^"]*" already exists'
    r"|insert or update on table .* violates foreign"
)


class Failure(NamedTuple):
    place: str
    error: str
    statement: str


class Migrations:
    def __init__(self, container: Container, database: Database, phases: Phases, source: FileSet) -> None:
        self._container, self._database, self._phases, self._source = container, database, phases, source
        self.passed_over: list[str] = []
        """Each statement that failed, and each table that no migration made."""

    def apply(self, applied: list[str] | None, connection: psycopg.Connection[Any]) -> None:
        """`applied` names the scripts that made the database, unless it is empty."""
        database = self._database
        scripts = {"supabase.sql": SUPABASE.read_text()} if database.supabase and applied is None else {}
        scripts.update({name: self._source.text(name) for name in database.scripts if name not in (applied or ())})
        failures = [failure for failure in self._run(scripts) if not FOREIGN_TO_THIS_SERVER.search(failure.error)]
        # Supabase's dashboard changes a database without a migration, so the files often don't replay.
        fatal = [f for f in failures if applied is not None or "supabase/migrations/" not in f.place]
        if fatal:
            raise CannotRun(
                cause=f"A migration failed: {fatal[0].place}: {fatal[0].error}",
                next_step="Correct it, or give the right steps as `setup` in twinproof.yaml.",
                output="\n".join(f"{failure.place}: {failure.error}" for failure in fatal),
            )
        self.apply_leniently([name for name in database.loose_scripts if name not in (applied or ())])
        if database.supabase and self._fill_gaps(connection, bool(failures)):
            again = {
                f"{failure.place} {number}": failure.statement
                for number, failure in enumerate(failures)
                if "does not exist" in failure.error
            }
            still = {failure.place.rpartition(" ")[0] for failure in self._run(again)}
            failures = [f for f in failures if f.place in still or "does not exist" not in f.error]
        self.passed_over += (f"A statement of {f.place.rpartition(':')[0]} was skipped: {f.error}." for f in failures)

    def apply_leniently(self, names: list[str]) -> None:
        """For files that may not be meant to run: what the app misses of them, it will fail on."""
        self._run({name: self._source.text(name) for name in names})

    def _fill_gaps(self, connection: psycopg.Connection[Any], failed: bool) -> bool:
        """Whether anything was added."""

        def existing() -> dict[str, list[str]]:
            return dict(connection.execute(EXISTING).fetchall())

        source, there = self._source, existing()
        types = next((name for name in source.code(".ts") if TYPES.search(source.text(name))), "")
        if shapes := gaps.from_types(source.text(types)):
            shapes = {name: shape for name, shape in shapes.items() if shape.columns.keys() - there.get(name, ())}
            origin, adopted = types, dict.fromkeys(shapes.keys() & there.keys())
        else:
            shapes = gaps.from_queries(source.joined(source.code(".py", *SCRIPTS)))
            shapes = {name: shape for name, shape in shapes.items() if name not in there}
            # Beside migrations that all apply, one missing table is the app's own fault. Loose SQL falls behind.
            if self._database.made_by_the_app or (self._database.scripts and there and len(shapes) < 2 and not failed):
                return False
            self._run(_written_elsewhere(source, shapes.keys()))
            origin, adopted = "the app's queries and notes", dict.fromkeys(shapes.keys() & existing().keys())
        new = {name: shape for name, shape in shapes.items() if name not in adopted}
        statements = [shape.creation(name) for name, shape in new.items()]
        statements += (key for name, shape in new.items() for key in shape.foreign_keys(name))
        statements += (addition for name in sorted(adopted) for addition in shapes[name].additions(name))
        self._run({"gaps.sql": "\n".join(statements)} if statements else {})
        for name, shape in sorted(shapes.items()):
            lacking = ", ".join(sorted(shape.columns.keys() - there[name])) if name in there else ""
            what = f"{lacking} in the table {name}" if lacking else f"the table {name}"
            self.passed_over.append(f"No migration makes {what}, so it was made from {origin}.")
        return bool(shapes)

    def _run(self, scripts: dict[str, str]) -> list[Failure]:
        if not scripts:
            return []
        files = {f"{FOLDER}/{number}": _portable(text) + "\n;" for number, text in enumerate(scripts.values())}
        self._container.unpack(FileSet({}).with_texts(files))
        psql = [str(Path(self._phases.runner.require("postgres")).with_name("psql")), "-Xqb", "-o", "/dev/null"]
        psql += ["-h", "/run/postgresql", "-U", "postgres", "-d", self._database.name, "-v", "ON_ERROR_ROLLBACK=on"]
        # Each file starts as in a session of its own: a dump, for one, empties the search path.
        for number in range(len(scripts)):
            psql += ["-f", str(number), "-c", "RESET ALL"]
        options = "-c check_function_bodies=off -c client_min_messages=error -c search_path=public,extensions"
        env = {**self._phases.base_env(), "PGOPTIONS": options}
        command = f"mkdir -p said && {shlex.join(psql)} 2> said/log || test $? != 2 || ! cat said/log"
        self._container.must_run("Applying the migrations", command, FOLDER, env, self._phases.limits.setup_seconds)
        log = self._container.call_for_blob("changed_from", folder=f"{FOLDER}/said", template="/nowhere")[1]
        names = list(scripts)
        return [
            Failure(f"{names[int(number)]}:{line}", " ".join(error.split())[:300], statement)
            for number, line, error, statement in FAILURE.findall(log.decode(errors="replace"))
            if int(number) < len(names)
        ]


def _written_elsewhere(source: FileSet, tables: Collection[str]) -> dict[str, str]:
    """The statements that create these tables, from SQL files and documents that nothing applies."""
    found: dict[str, str] = {}
    for name in [*source.small(".sql"), *source.code(".md")]:
        for statement in CREATION.finditer(source.text(name)):
            if statement[1] in tables:
                found.setdefault(statement[1], statement[0])
    return found


def _portable(script: str) -> str:
    for pattern, replacement in REWRITES:
        script = re.sub(pattern, replacement, script)
    return script
