"""Run by `app.storage.migrate`, which supplies the connection and its transaction."""

from alembic import context
from sqlalchemy import text

from app.storage.schema import metadata

for index in (index for table in metadata.tables.values() for index in table.indexes if "where" in index.info):
    index.dialect_kwargs.update(sqlite_where=text(index.info["where"]), postgresql_where=text(index.info["where"]))

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
with context.begin_transaction():
    context.run_migrations()
