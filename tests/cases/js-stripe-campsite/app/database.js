const db = require('better-sqlite3')(process.env.DB_FILE || 'campsite.db')

db.exec(`
  CREATE TABLE IF NOT EXISTS campers (id INTEGER PRIMARY KEY, email TEXT UNIQUE, password TEXT);
  CREATE TABLE IF NOT EXISTS stays (
    id INTEGER PRIMARY KEY, camper_id INTEGER, nights INTEGER, checkout TEXT UNIQUE,
    status TEXT DEFAULT 'held', gate_code TEXT
  );
`)

module.exports = db
