const crypto = require('crypto');
const express = require('express');
const billing = require('./billing');
const db = require('./db');

const FREE_PRESETS = 3;
const app = express();

app.post('/paddle/webhook', express.raw({ type: '*/*' }), billing.webhook);
app.use(express.json());

app.get('/health', (req, res) => res.json({ ok: true }));

app.post('/players', (req, res) => {
  if (typeof req.body?.name !== 'string') return res.status(400).json({ error: 'name is required' });
  const player = { id: crypto.randomUUID(), token: crypto.randomBytes(24).toString('hex'), name: req.body.name };
  db.prepare('INSERT INTO players VALUES (@id, @token, @name)').run(player);
  res.status(201).json(player);
});

const me = express.Router();
app.use('/me', me);

me.use((req, res, next) => {
  const token = (req.get('authorization') || '').replace(/^Bearer /, '');
  req.player = db.prepare('SELECT id, name FROM players WHERE token = ?').get(token);
  if (!req.player) return res.sendStatus(401);
  next();
});

const presetsOf = (id) => db.prepare('SELECT id, title, bpm FROM presets WHERE player_id = ? ORDER BY id').all(id);

me.get('/', (req, res) => res.json({ ...req.player, ...billing.planOf(req.player.id) }));

me.post('/upgrade', async (req, res) => {
  if (billing.planOf(req.player.id).plan === 'pro') return res.status(409).json({ error: 'already on Pro' });
  const transaction = await billing.startCheckout(req.player.id);
  res.status(201).json({ transactionId: transaction.id });
});

me.get('/presets', (req, res) => res.json(presetsOf(req.player.id)));

me.post('/presets', (req, res) => {
  const { title, bpm } = req.body ?? {};
  if (typeof title !== 'string' || !Number.isInteger(bpm) || bpm < 20 || bpm > 400) {
    return res.status(400).json({ error: 'a title and a bpm from 20 to 400 are required' });
  }
  if (billing.planOf(req.player.id).plan === 'free' && presetsOf(req.player.id).length >= FREE_PRESETS) {
    return res.status(402).json({ error: 'upgrade to Pro to save more presets' });
  }
  const saved = db.prepare('INSERT INTO presets (player_id, title, bpm) VALUES (?, ?, ?)').run(req.player.id, title, bpm);
  res.status(201).json({ id: saved.lastInsertRowid, title, bpm });
});

app.listen(process.env.PORT || 3000);
