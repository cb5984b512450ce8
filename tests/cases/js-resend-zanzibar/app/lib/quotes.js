'use strict';

const { randomUUID } = require('node:crypto');
const Database = require('better-sqlite3');

const db = new Database(process.env.DATABASE_FILE || 'quotebook.sqlite');
db.exec(`CREATE TABLE IF NOT EXISTS quotes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  code TEXT NOT NULL UNIQUE,
  clientName TEXT NOT NULL,
  clientEmail TEXT NOT NULL,
  job TEXT NOT NULL,
  totalCents INTEGER NOT NULL,
  status TEXT NOT NULL DEFAULT 'draft',
  emailId TEXT,
  reminders INTEGER NOT NULL DEFAULT 0
)`);

module.exports = {
  create: ({ clientName, clientEmail, job, totalCents }) =>
    db
      .prepare('INSERT INTO quotes (code, clientName, clientEmail, job, totalCents) VALUES (?, ?, ?, ?, ?) RETURNING *')
      .get(randomUUID(), clientName, clientEmail, job, totalCents),
  all: () => db.prepare('SELECT * FROM quotes ORDER BY id DESC').all(),
  byId: (id) => db.prepare('SELECT * FROM quotes WHERE id = ?').get(id),
  byCode: (code) => db.prepare('SELECT * FROM quotes WHERE code = ?').get(code),
  markSent: (id, emailId) =>
    db.prepare("UPDATE quotes SET status = 'sent', emailId = ? WHERE id = ? AND status = 'draft'").run(emailId, id),
  setReminders: (id, count) => db.prepare('UPDATE quotes SET reminders = ? WHERE id = ?').run(count, id),
  accept: (id) => db.prepare("UPDATE quotes SET status = 'accepted' WHERE id = ?").run(id),
};
