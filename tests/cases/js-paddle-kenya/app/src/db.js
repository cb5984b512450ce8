import Database from 'better-sqlite3';

export const db = new Database(process.env.DB_PATH || 'verbatim.db');

db.exec(`
    CREATE TABLE IF NOT EXISTS teams (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        secret TEXT NOT NULL UNIQUE
    );
    CREATE TABLE IF NOT EXISTS subscriptions (
        id TEXT PRIMARY KEY,
        team_id TEXT NOT NULL,
        status TEXT NOT NULL,
        seats INTEGER NOT NULL,
        occurred_ms INTEGER NOT NULL
    );
    CREATE TABLE IF NOT EXISTS ledger (
        reference TEXT PRIMARY KEY,
        team_id TEXT NOT NULL,
        minutes INTEGER NOT NULL,
        memo TEXT NOT NULL
    );
`);

export function balance(teamId) {
  return db.prepare('SELECT COALESCE(SUM(minutes), 0) FROM ledger WHERE team_id = ?').pluck().get(teamId);
}

export function post(reference, teamId, minutes, memo) {
  db.prepare('INSERT OR IGNORE INTO ledger VALUES (?, ?, ?, ?)').run(reference, teamId, minutes, memo);
}

export function liveSubscription(teamId) {
  return db.prepare("SELECT * FROM subscriptions WHERE team_id = ? AND status != 'canceled'").get(teamId);
}
