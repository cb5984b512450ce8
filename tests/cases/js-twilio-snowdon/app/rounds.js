const { randomUUID } = require('node:crypto');
const { Router } = require('express');
const { sendRunSheet } = require('./runSheet');
const { Round, Stop } = require('./schemas');

// Rounds are typed in each morning and are of no use the day after.
const rounds = new Map();
const router = Router();

router.param('id', (req, res, next, id) => {
  req.round = rounds.get(id);
  if (!req.round) return res.status(404).json({ error: 'No such round' });
  next();
});

router.get('/', (req, res) => {
  res.json([...rounds.values()]);
});

router.post('/', (req, res) => {
  const parsed = Round.safeParse(req.body);
  if (!parsed.success) return res.status(422).json({ error: parsed.error.issues });
  const round = { id: randomUUID(), ...parsed.data, state: 'draft', texts: [] };
  rounds.set(round.id, round);
  res.status(201).json(round);
});

router.get('/:id', (req, res) => {
  res.json(req.round);
});

router.post('/:id/stops', (req, res) => {
  const { round } = req;
  if (round.state !== 'draft') return res.status(409).json({ error: 'This round has gone out' });
  if (round.stops.length >= 60) return res.status(409).json({ error: 'The van is full' });
  const parsed = Stop.safeParse(req.body);
  if (!parsed.success) return res.status(422).json({ error: parsed.error.issues });
  round.stops.push(parsed.data);
  res.status(201).json(round);
});

router.post('/:id/dispatch', async (req, res) => {
  const { round } = req;
  if (round.state !== 'draft') return res.status(409).json({ error: 'This round has gone out' });
  if (round.stops.length === 0) return res.status(422).json({ error: 'Add a stop first' });

  round.state = 'sending';
  try {
    await sendRunSheet(round);
    round.state = 'dispatched';
    res.json(round);
  } catch (err) {
    round.state = 'draft';
    console.error(`round ${round.id} not sent`, err.code, err.message);
    res.status(502).json({ error: 'The text could not be sent' });
  }
});

const FINAL = new Set(['delivered', 'undelivered', 'failed']);

function recordStatus(sid, status) {
  for (const round of rounds.values()) {
    const sent = round.texts.find((t) => t.sid === sid);
    if (sent && !FINAL.has(sent.status)) sent.status = status;
  }
}

module.exports = { router, recordStatus };
