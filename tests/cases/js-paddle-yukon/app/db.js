import Database from "better-sqlite3";

export const db = new Database(process.env.DATA_FILE ?? "pingpost.db");

db.exec(`
  CREATE TABLE IF NOT EXISTS plans (name TEXT PRIMARY KEY, price_id TEXT NOT NULL UNIQUE);
  CREATE TABLE IF NOT EXISTS teams (id TEXT PRIMARY KEY, name TEXT NOT NULL, api_key TEXT NOT NULL UNIQUE);
  CREATE TABLE IF NOT EXISTS subscriptions (
    id TEXT PRIMARY KEY,
    team_id TEXT NOT NULL,
    plan TEXT NOT NULL,
    status TEXT NOT NULL,
    ends_at TEXT,
    as_of INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS heartbeats (
    id TEXT PRIMARY KEY,
    team_id TEXT NOT NULL,
    label TEXT NOT NULL,
    every_minutes INTEGER NOT NULL,
    last_seen INTEGER
  );
`);

const seed = db.prepare("INSERT OR IGNORE INTO plans VALUES (?, ?)");
seed.run("solo", process.env.PADDLE_SOLO_PRICE);
seed.run("crew", process.env.PADDLE_CREW_PRICE);
