'use strict';

const Database = require('better-sqlite3');

const db = new Database(process.env.CLUB_DB || 'club.db');

db.exec(`
  CREATE TABLE IF NOT EXISTS member (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL DEFAULT 'subscribed'
  );
  CREATE TABLE IF NOT EXISTS bulletin (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    text TEXT NOT NULL
  );
  CREATE TABLE IF NOT EXISTS delivery (
    bulletin_id INTEGER NOT NULL,
    member_id INTEGER NOT NULL,
    status TEXT NOT NULL,
    email_id TEXT,
    reason TEXT,
    PRIMARY KEY (bulletin_id, member_id)
  );
`);

module.exports = db;
