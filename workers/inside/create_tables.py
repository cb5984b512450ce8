"""`create_tables.py MODULE[:APP]`: makes the tables of an app that has SQLAlchemy models and no step that does."""

import asyncio
import gc
import importlib
import os
import sys
from typing import Any


def main() -> None:
    from sqlalchemy import MetaData
    from sqlalchemy.engine import Engine

    module, _, expression = sys.argv[1].partition(":")
    # Flask-SQLAlchemy makes its engine when the factory runs.
    app = eval(expression or "None", vars(importlib.import_module(module)))
    found = gc.get_objects()
    models = [each for each in found if type(each) is MetaData and each.tables]
    for engine in [each for each in found if type(each) is Engine][:1]:
        for metadata in models:
            if engine.dialect.is_async:
                asyncio.run(_create_through_async(engine, metadata))
            else:
                metadata.create_all(engine)
    del app
    # The app may have started threads as it was imported.
    os._exit(0)


async def _create_through_async(engine: Any, metadata: Any) -> None:
    from sqlalchemy.ext.asyncio import AsyncEngine

    async with (wrapped := AsyncEngine(engine)).begin() as connection:
        await connection.run_sync(metadata.create_all)
    await wrapped.dispose()


if __name__ == "__main__":
    main()
