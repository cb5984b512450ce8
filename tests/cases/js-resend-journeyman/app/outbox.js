const Database = require('better-sqlite3');
const { Resend } = require('resend');

const resend = new Resend(process.env.RESEND_API_KEY);
const MAX_ATTEMPTS = 5;

const db = new Database(process.env.DB_PATH || 'mentoring.db');
db.exec(`CREATE TABLE IF NOT EXISTS outbox (
  id INTEGER PRIMARY KEY, recipient TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'queued', attempts INTEGER NOT NULL DEFAULT 0, last_error TEXT)`);

const find = (id) => db.prepare('SELECT * FROM outbox WHERE id = ?').get(id);

function enqueue(to, subject, body) {
  return db.prepare('INSERT INTO outbox (recipient, subject, body) VALUES (?, ?, ?)').run(to, subject, body).lastInsertRowid;
}

async function deliver(id) {
  const claimed = db.prepare("UPDATE outbox SET status = 'sending', attempts = attempts + 1 WHERE id = ? AND status = 'queued'").run(id);
  if (!claimed.changes) return;
  const row = find(id);
  try {
    await resend.emails.send({
      from: process.env.MAIL_FROM,
      to: row.recipient,
      subject: row.subject,
      text: row.body,
    });
    db.prepare("UPDATE outbox SET status = 'sent', last_error = NULL WHERE id = ?").run(id);
  } catch (err) {
    const status = row.attempts >= MAX_ATTEMPTS ? 'dead' : 'queued';
    db.prepare('UPDATE outbox SET status = ?, last_error = ? WHERE id = ?').run(status, err.message, id);
  }
}

async function flush() {
  const waiting = db.prepare("SELECT id FROM outbox WHERE status = 'queued' ORDER BY id").all();
  for (const { id } of waiting) await deliver(id);
  return waiting.length;
}

module.exports = { db, find, enqueue, deliver, flush };
