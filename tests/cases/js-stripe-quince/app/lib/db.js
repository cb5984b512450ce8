const Database = require('better-sqlite3');

const db = new Database(process.env.DB_FILE || 'shop.db');
db.pragma('journal_mode = WAL');
db.exec(`
  CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY, session_id TEXT, buyer_email TEXT NOT NULL,
    recipient TEXT, amount INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'open'
  );
  CREATE TABLE IF NOT EXISTS cards (
    id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL, code TEXT NOT NULL,
    balance INTEGER NOT NULL, issued_at TEXT DEFAULT CURRENT_TIMESTAMP
  );
  CREATE TABLE IF NOT EXISTS audit (id INTEGER PRIMARY KEY, what TEXT, detail TEXT, at TEXT DEFAULT CURRENT_TIMESTAMP);
`);

const audit = (what, detail) => db.prepare('INSERT INTO audit (what, detail) VALUES (?, ?)').run(what, String(detail));

module.exports = { db, audit };
