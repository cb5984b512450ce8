const db = require('better-sqlite3')('surf.db');

db.exec(`
  CREATE TABLE IF NOT EXISTS subscribers (phone TEXT PRIMARY KEY, active INTEGER NOT NULL DEFAULT 1);
  CREATE TABLE IF NOT EXISTS inbox (sid TEXT PRIMARY KEY, phone TEXT NOT NULL, body TEXT NOT NULL);
`);

module.exports = db;
