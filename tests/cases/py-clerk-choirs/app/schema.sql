CREATE TABLE IF NOT EXISTS choirs (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    updated_at INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS singers (
    membership_id TEXT PRIMARY KEY,
    choir_id TEXT NOT NULL,
    user_id TEXT NOT NULL,
    role TEXT NOT NULL,
    removed INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS notices (
    id INTEGER PRIMARY KEY,
    choir_id TEXT NOT NULL,
    author_id TEXT NOT NULL,
    text TEXT NOT NULL
);
