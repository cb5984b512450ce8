import sqlite3
from dataclasses import dataclass

done = []
seen = set()
outbox = []

disk = sqlite3.connect("lab.db", check_same_thread=False, isolation_level=None)
disk.executescript("""
    CREATE TABLE IF NOT EXISTS owners (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS pets (
        id INTEGER PRIMARY KEY, owner INTEGER REFERENCES owners, kind TEXT DEFAULT 'cat' CHECK (kind IN ('cat', 'dog'))
    );
""")
scratch = sqlite3.connect(":memory:", check_same_thread=False)
scratch.execute("CREATE TABLE visits (name TEXT)")


@dataclass(slots=True)
class Order:
    name: str


class Registry:
    orders = {}


def make_counter():
    count = 0

    def bump():
        nonlocal count
        count += 1

    return bump


bump = make_counter()
