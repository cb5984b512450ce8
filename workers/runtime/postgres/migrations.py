"""Applies a project's SQL files with psql, within the container."""

import re
import shlex
from pathlib import Path

from app.proof.ports import CannotRun
from workers.runtime.container import Container
from workers.runtime.fileset import FileSet
from workers.runtime.phases import Phases
from workers.runtime.stacks.plan import Database

FOLDER = "/run/migrations"
SUPABASE = Path(__file__).with_name("supabase.sql")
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
    r'|(policy|trigger) ".*" for (table|relation) "[^"]*" already exists|insert or update on table .* violates foreign'
)


class Migrations:
    def __init__(self, container: Container, database: Database, workshop: Phases, source: FileSet) -> None:
        self._container, self._database, self._workshop, self._source = container, database, workshop, source

    def apply(self, applied: list[str] | None) -> None:
        """`applied` names the scripts that made the database, unless it is empty."""
        scripts = {"supabase.sql": SUPABASE.read_text()} if self._database.supabase and applied is None else {}
        scripts.update(
            {name: self._source.text(name) for name in self._database.scripts if name not in (applied or ())}
        )
        if errors := [line for line in self._errors(scripts) if not FOREIGN_TO_THIS_SERVER.search(line)]:
            raise CannotRun(
                cause=f"A migration failed: {errors[0]}",
                next_step="Correct it, or give the right steps as `setup` in twinproof.yaml.",
                output="\n".join(errors),
            )
        self.apply_leniently([name for name in self._database.loose_scripts if name not in (applied or ())])

    def apply_leniently(self, names: list[str]) -> None:
        """For files that may not be meant to run: what the app misses of them, it will fail on."""
        self._errors({name: self._source.text(name) for name in names})

    def _errors(self, scripts: dict[str, str]) -> list[str]:
        if not scripts:
            return []
        files = {f"{FOLDER}/{name}": _portable(text) + "\n;" for name, text in scripts.items()}
        self._container.unpack(FileSet({}).with_texts(files))
        psql = [str(Path(self._workshop.runner.require("postgres")).with_name("psql")), "-X", "-q", "-o", "/dev/null"]
        psql += ["-h", "/run/postgresql", "-U", "postgres", "-d", self._database.name, "-v", "ON_ERROR_ROLLBACK=on"]
        # Each file starts as in a session of its own: a dump, for one, empties the search path.
        for name in scripts:
            psql += ["-f", f"./{name}", "-c", "RESET ALL"]
        command = f"{shlex.join(psql)} 2> {FOLDER}/log; status=$?; grep -E 'ERROR|FATAL' {FOLDER}/log | cut -c 1-300"
        options = "-c check_function_bodies=off -c client_min_messages=error -c search_path=public,extensions"
        env = {**self._workshop.base_env(), "PGOPTIONS": options}
        seconds = self._workshop.limits.setup_seconds
        output = self._container.must_run(
            "Applying the migrations", f"{command}; test $status != 2", FOLDER, env, seconds
        )
        return [line.removeprefix("psql:").removeprefix("./") for line in output.splitlines() if "psql:" in line]


def _portable(script: str) -> str:
    for pattern, replacement in REWRITES:
        script = re.sub(pattern, replacement, script)
    return script
