import { randomBytes, randomUUID } from 'node:crypto';
import express from 'express';
import { receive } from './billing/events.js';
import { billing } from './billing/routes.js';
import { balance, db, liveSubscription, post } from './db.js';

const app = express();

app.post('/paddle', express.raw({ type: '*/*' }), receive);
app.use(express.json());

app.get('/status', (req, res) => res.json({ up: true }));

app.post('/v1/teams', (req, res) => {
  const name = req.body?.name;
  if (typeof name !== 'string' || !name) return res.status(400).json({ error: 'name_required' });
  const team = { id: randomUUID(), name, secret: randomBytes(24).toString('hex') };
  db.prepare('INSERT INTO teams VALUES (@id, @name, @secret)').run(team);
  res.status(201).json(team);
});

app.use('/v1', (req, res, next) => {
  const secret = req.get('authorization')?.slice('Bearer '.length) ?? '';
  res.locals.team = db.prepare('SELECT id, name FROM teams WHERE secret = ?').get(secret);
  if (!res.locals.team) return res.status(401).json({ error: 'unauthorized' });
  next();
});

app.use('/v1/billing', billing);

app.get('/v1/team', (req, res) => {
  const { team } = res.locals;
  const subscription = liveSubscription(team.id);
  res.json({ ...team, status: subscription?.status ?? 'none', seats: subscription?.seats ?? 0, minutes: balance(team.id) });
});

app.get('/v1/ledger', (req, res) => {
  res.json(db.prepare('SELECT minutes, memo FROM ledger WHERE team_id = ? ORDER BY rowid').all(res.locals.team.id));
});

app.post('/v1/recordings', (req, res) => {
  const { title, seconds } = req.body ?? {};
  if (typeof title !== 'string' || !Number.isInteger(seconds) || seconds < 1) {
    return res.status(400).json({ error: 'title_and_seconds_required' });
  }
  const minutes = Math.ceil(seconds / 60);
  if (minutes > balance(res.locals.team.id)) return res.status(402).json({ error: 'not_enough_minutes' });
  const id = randomUUID();
  post(id, res.locals.team.id, -minutes, title);
  res.status(201).json({ id, minutes });
});

app.use((error, req, res, next) => {
  console.error(error);
  res.status(error.status ?? 500).json({ error: 'request_failed' });
});

app.listen(process.env.PORT || 3000);
