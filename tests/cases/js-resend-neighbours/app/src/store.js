import Database from 'better-sqlite3'

export const db = new Database(process.env.DATA_PATH ?? 'courtyard.db')

db.exec(`
  CREATE TABLE IF NOT EXISTS residents (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    block TEXT NOT NULL,
    muted INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE IF NOT EXISTS notices (
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    body TEXT NOT NULL
  );
  CREATE TABLE IF NOT EXISTS deliveries (
    id TEXT PRIMARY KEY,
    notice_id TEXT NOT NULL REFERENCES notices,
    resident_id TEXT NOT NULL REFERENCES residents,
    status TEXT NOT NULL DEFAULT 'queued',
    email_id TEXT,
    error TEXT
  );
`)
