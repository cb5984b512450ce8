const Database = require('better-sqlite3');

const db = new Database(process.env.DB_FILE || 'metronome.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS players (id TEXT PRIMARY KEY, token TEXT UNIQUE NOT NULL, name TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS subscriptions (
    id TEXT PRIMARY KEY,
    player_id TEXT NOT NULL,
    status TEXT NOT NULL,
    period_end TEXT,
    ending INTEGER NOT NULL,
    as_of INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS presets (
    id INTEGER PRIMARY KEY,
    player_id TEXT NOT NULL,
    title TEXT NOT NULL,
    bpm INTEGER NOT NULL
  );
`);

module.exports = db;
