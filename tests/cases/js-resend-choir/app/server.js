import { randomUUID } from 'node:crypto';
import Database from 'better-sqlite3';
import express from 'express';
import { sendInvitation, sendReminder } from './mail.js';

const db = new Database(process.env.DATABASE_PATH ?? 'choir.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS choirs (id TEXT PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS invitations (
    token TEXT PRIMARY KEY,
    choir_id TEXT NOT NULL REFERENCES choirs (id),
    email TEXT NOT NULL,
    status TEXT NOT NULL,
    message_id TEXT,
    UNIQUE (choir_id, email)
  );
  UPDATE invitations SET status = 'failed' WHERE status = 'sending';
`);

const isEmail = (value) => typeof value === 'string' && /^\S+@\S+$/.test(value);
const app = express().use(express.json());

app.param('id', (req, res, next, id) => {
  req.choir = db.prepare('SELECT * FROM choirs WHERE id = ?').get(id);
  if (!req.choir) return res.status(404).json({ error: 'no such choir' });
  next();
});

app.post('/choirs', (req, res) => {
  const { name, email } = req.body ?? {};
  if (typeof name !== 'string' || !name || !isEmail(email)) return res.status(400).json({ error: 'name and email are required' });
  res.status(201).json(db.prepare('INSERT INTO choirs VALUES (?, ?, ?) RETURNING *').get(randomUUID(), name, email));
});

app.get('/choirs/:id/invitations', (req, res) => {
  res.json(db.prepare('SELECT email, status FROM invitations WHERE choir_id = ? ORDER BY email').all(req.choir.id));
});

app.post('/choirs/:id/invitations', async (req, res) => {
  if (!isEmail(req.body?.email)) return res.status(400).json({ error: 'email is required' });
  const invitation = db
    .prepare(
      `INSERT INTO invitations (token, choir_id, email, status) VALUES (?, ?, ?, 'sending')
       ON CONFLICT (choir_id, email) DO UPDATE SET status = 'sending' WHERE status = 'failed'
       RETURNING *`,
    )
    .get(randomUUID(), req.choir.id, req.body.email.toLowerCase());
  if (!invitation) return res.status(409).json({ error: 'already invited' });

  const finish = db.prepare('UPDATE invitations SET status = ?, message_id = ? WHERE token = ?');
  try {
    finish.run('sent', await sendInvitation(req.choir, invitation), invitation.token);
  } catch (err) {
    console.error('invitation not sent', err);
    finish.run('failed', null, invitation.token);
    return res.status(502).json({ error: 'the invitation could not be sent' });
  }
  res.status(201).json({ email: invitation.email, status: 'sent' });
});

app.get('/join/:token', (req, res) => {
  const joined = db.prepare(`UPDATE invitations SET status = 'joined' WHERE token = ? RETURNING email, status`).get(req.params.token);
  if (!joined) return res.status(404).json({ error: 'no such invitation' });
  res.json(joined);
});

app.post('/choirs/:id/reminders', async (req, res) => {
  const when = req.body?.when;
  if (typeof when !== 'string' || !when) return res.status(400).json({ error: 'when is required' });
  const singers = db.prepare(`SELECT email FROM invitations WHERE choir_id = ? AND status = 'joined'`).all(req.choir.id);
  const failed = [];
  for (const singer of singers) {
    try {
      await sendReminder(req.choir, singer, when);
    } catch (err) {
      console.error('reminder not sent', err);
      failed.push(singer.email);
    }
  }
  res.json({ sent: singers.length - failed.length, failed });
});

const port = process.env.PORT ?? 3000;
app.listen(port, () => console.log(`choir loft on ${port}`));
