import Database from "better-sqlite3";

const db = new Database(process.env.DATABASE_FILE || "choir.db");

db.exec(`
  CREATE TABLE IF NOT EXISTS singers (
    clerk_id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT,
    avatar TEXT NOT NULL,
    voice TEXT,
    share_email INTEGER NOT NULL DEFAULT 0,
    synced_at INTEGER NOT NULL
  )
`);

export default db;
