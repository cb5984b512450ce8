"""The tables. Times are Unix seconds. Every change here needs a revision in migrations/."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "uq": "%(table_name)s_%(column_0_N_name)s_uq",
        "ix": "%(table_name)s_%(column_0_N_name)s_ix",
    }
)


def sparse_index(*columns: str, unique: bool = False) -> Index:
    """Leaves out the rows whose last column is null. Naming a dialect here would import it into every command."""
    return Index(None, *columns, unique=unique, info={"where": f"{columns[-1]} IS NOT NULL"})


def tenant_column(*, index: bool = True) -> Column[str]:
    return Column("tenant_id", Text, ForeignKey("tenants.id", ondelete="CASCADE"), nullable=False, index=index)


tenants = Table(
    "tenants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("email", Text, unique=True),
    Column("created_at", Double, nullable=False),
    Column("nudged_at", Double),
    Column("served_at", Double, nullable=False, server_default="0"),
)

identities = Table(
    "identities",
    metadata,
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    tenant_column(),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    tenant_column(),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("hint", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("last_used_at", Double),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("purpose", Text, nullable=False),
    Column("tenant_id", Text, ForeignKey("tenants.id", ondelete="CASCADE"), index=True),
    Column("data", JSON, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
)

device_codes = Table(
    "device_codes",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_code", Text, nullable=False, unique=True),
    Column("client_name", Text, nullable=False),
    Column("machine_tenant_id", Text),
    Column("tenant_id", Text, ForeignKey("tenants.id", ondelete="CASCADE"), index=True),
    Column("state", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

usage = Table(
    "usage",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("counter", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    tenant_column(index=False),
    Column("kind", Text, nullable=False),
    Column("sandbox_id", Text),
    Column("title", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("visibility", Text, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("archived_at", Double),
    Index(None, "tenant_id", "created_at"),
    Index(None, "sandbox_id", "created_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    tenant_column(index=False),
    Column("kind", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("phase", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("has_source", Boolean, nullable=False),
    Column("hosted", Boolean, nullable=False),
    Column("base_url", Text, nullable=False),
    Column("timeout_seconds", Double, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("lease_until", Double),
    Column("result", JSON),
    Column("run_id", Text),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double, index=True),
    Index(None, "tenant_id", "created_at"),
    Index(None, "status", "created_at"),
)

# A blob is listed here before it is written, and leaves the list in the transaction that first refers to it.
# So whichever process dies, nothing that a user sent stays behind unowned.
loose_blobs = Table(
    "loose_blobs",
    metadata,
    Column("key", Text, primary_key=True),
    Column("delete_at", Double, nullable=False, index=True),
)

specs = Table(
    "specs",
    metadata,
    Column("id", Text, primary_key=True),
    tenant_column(),
    Column("name", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
)

sandboxes = Table(
    "sandboxes",
    metadata,
    Column("id", Text, primary_key=True),
    tenant_column(index=False),
    Column("spec", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("space", BigInteger, nullable=False, unique=True),
    Column("seed", Text, nullable=False),
    Column("key_digest", Text, nullable=False, unique=True),
    Column("scenario", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, index=True),
    Index(None, "tenant_id", "created_at"),
)

# A space holds the rows of one twin: a sandbox's live state, or a snapshot of it.
twin_spaces = Table(
    "twin_spaces",
    metadata,
    Column("space", BigInteger, primary_key=True, autoincrement=False),
    Column("sandbox_id", Text, ForeignKey("sandboxes.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("snapshot", Text),
    Column("scenario", Text),
    Column("size", BigInteger, nullable=False),
    Column("due_at", Double),
    Column("sending_until", Double, nullable=False, server_default="0"),
    Column("created_at", Double, nullable=False),
    Column("state", LargeBinary),
    sparse_index("due_at"),
)


def space_column() -> Column[int]:
    return Column("space", BigInteger, ForeignKey("twin_spaces.space", ondelete="CASCADE"), primary_key=True)


twin_rows = Table(
    "twin_rows",
    metadata,
    space_column(),
    Column("kind", Text, primary_key=True),
    Column("rank", BigInteger, primary_key=True),
    Column("id", Text),
    Column("tags", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    sparse_index("space", "kind", "id", unique=True),
)

twin_tags = Table(
    "twin_tags",
    metadata,
    space_column(),
    Column("kind", Text, primary_key=True),
    Column("tag", Text, primary_key=True),
    Column("rank", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)
