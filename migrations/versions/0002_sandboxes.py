"""Sandboxes"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "sandboxes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("space", sa.BigInteger(), nullable=False),
        sa.Column("seed", sa.Text(), nullable=False),
        sa.Column("key_digest", sa.Text(), nullable=False),
        sa.Column("scenario", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("sandboxes_tenant_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("sandboxes_pk")),
        sa.UniqueConstraint("key_digest", name=op.f("sandboxes_key_digest_uq")),
        sa.UniqueConstraint("space", name=op.f("sandboxes_space_uq")),
    )
    op.create_index(op.f("sandboxes_expires_at_ix"), "sandboxes", ["expires_at"], unique=False)
    op.create_index(op.f("sandboxes_tenant_id_created_at_ix"), "sandboxes", ["tenant_id", "created_at"], unique=False)
    op.create_table(
        "twin_spaces",
        sa.Column("space", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sandbox_id", sa.Text(), nullable=False),
        sa.Column("snapshot", sa.Text(), nullable=True),
        sa.Column("scenario", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("sending_until", sa.Double(), server_default="0", nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("state", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["sandbox_id"], ["sandboxes.id"], name=op.f("twin_spaces_sandbox_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space", name=op.f("twin_spaces_pk")),
    )
    op.create_index(
        op.f("twin_spaces_due_at_ix"),
        "twin_spaces",
        ["due_at"],
        unique=False,
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(op.f("twin_spaces_sandbox_id_ix"), "twin_spaces", ["sandbox_id"], unique=False)
    op.create_table(
        "twin_rows",
        sa.Column("space", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["space"], ["twin_spaces.space"], name=op.f("twin_rows_space_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("space", "kind", "rank", name=op.f("twin_rows_pk")),
    )
    op.create_index(
        op.f("twin_rows_space_kind_id_ix"),
        "twin_rows",
        ["space", "kind", "id"],
        unique=True,
        sqlite_where=sa.text("id IS NOT NULL"),
        postgresql_where=sa.text("id IS NOT NULL"),
    )
    op.create_table(
        "twin_tags",
        sa.Column("space", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("rank", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["space"], ["twin_spaces.space"], name=op.f("twin_tags_space_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("space", "kind", "tag", "rank", name=op.f("twin_tags_pk")),
        sqlite_with_rowid=False,
    )
