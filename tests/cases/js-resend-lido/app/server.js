import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { Resend } from 'resend';
import { Webhook } from 'svix';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;
const FROM = process.env.MAIL_FROM || 'Parkside Lido <news@lido.example.com>';
const resend = new Resend(process.env.RESEND_API_KEY);
const webhook = new Webhook(process.env.RESEND_WEBHOOK_SECRET);

const members = new Map();
const byEmail = (email) => [...members.values()].find((member) => member.email === email.toLowerCase());

async function sendBatch(group, mailing) {
  const emails = group.map((member) => ({
    from: FROM,
    to: [member.email],
    subject: mailing.subject,
    text: `${mailing.text}\n\nYour membership: ${APP_URL}/members/${member.id}`,
  }));
  const idempotencyKey = `${mailing.id}/${group[0].id}`;
  for (let attempt = 1; ; attempt++) {
    const { error } = await resend.batch.send(emails, { idempotencyKey });
    if (!error) break;
    if (error.name !== 'rate_limit_exceeded' || attempt === 4) throw new Error(error.message);
    await sleep(1000 * attempt);
  }
  for (const member of group) member.mailings.push(mailing.subject);
  mailing.sent += group.length;
}

async function sendMailing(mailing) {
  const recipients = [...members.values()].filter((member) => member.subscribed && !member.blocked);
  if (recipients.length === 0) return;
  await sendBatch(recipients, mailing);
}

function staffOnly(req, res, next) {
  const token = process.env.ADMIN_TOKEN;
  if (!token || req.get('authorization') !== `Bearer ${token}`) return res.status(401).json({ error: 'staff only' });
  next();
}

const app = express();

app.post('/webhooks/resend', express.raw({ type: 'application/json' }), (req, res) => {
  try {
    webhook.verify(req.body.toString(), req.headers);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  const { type, data } = JSON.parse(req.body);
  if (type === 'email.complained' || (type === 'email.bounced' && data.bounce?.type === 'Permanent')) {
    for (const member of data.to.map(byEmail)) {
      if (member) member.blocked = true;
    }
  }
  res.json({ received: true });
});

app.use(express.json());

app.post('/signup', (req, res) => {
  const email = String(req.body?.email ?? '').trim().toLowerCase();
  if (!/^[^@\s]+@[^@\s]+\.[^@\s]+$/.test(email)) return res.status(400).json({ error: 'a valid email is required' });
  if (byEmail(email)) return res.status(409).json({ error: 'already a member' });
  const member = { id: randomUUID(), email, subscribed: true, blocked: false, mailings: [] };
  members.set(member.id, member);
  res.status(201).json(member);
});

app.param('id', (req, res, next, id) => {
  req.member = members.get(id);
  if (!req.member) return res.status(404).json({ error: 'no such member' });
  next();
});

app.get('/members/:id', (req, res) => res.json(req.member));

app.post('/members/:id/unsubscribe', (req, res) => {
  req.member.subscribed = false;
  res.json(req.member);
});

app.post('/mailings', staffOnly, async (req, res) => {
  const { subject, text } = req.body ?? {};
  if (![subject, text].every((value) => typeof value === 'string' && value)) {
    return res.status(400).json({ error: 'subject and text are required' });
  }
  const mailing = { id: randomUUID(), subject, text, sent: 0 };
  try {
    await sendMailing(mailing);
  } catch (error) {
    return res.status(502).json({ error: error.message, sent: mailing.sent });
  }
  res.status(201).json({ id: mailing.id, sent: mailing.sent });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
