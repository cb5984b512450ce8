"""Supabase: its REST interface over a real Postgres, and its auth service."""

from typing import TYPE_CHECKING, Any

from app.twin.fingerprint import Fingerprint

if TYPE_CHECKING:
    from app.twin.twin import Twin

FINGERPRINT = Fingerprint(
    title="Supabase",
    python_modules=("supabase", "postgrest", "gotrue", "supabase_auth"),
    node_packages=("@supabase/",),
    hosts=(".supabase.co", ".supabase.in"),
    env_words=("SUPABASE",),
)


def attach(twin: "Twin", sql: Any) -> None:
    """Keep the twin's rows and users in the Postgres that `sql.connect()` reaches, in place of any earlier one."""
    from app.providers.supabase.database import ATTACHED, Database

    if twin.world not in ATTACHED or ATTACHED[twin.world].sql is not sql:
        ATTACHED[twin.world] = Database(sql)
