const express = require('express');
const client = require('twilio')(process.env.TWILIO_ACCOUNT_SID, process.env.TWILIO_AUTH_TOKEN);
const queue = require('../queue');

const router = express.Router().use(express.json());

router.get('/', (req, res) => res.json(queue.all().map((p) => ({ ...p, texts: !queue.optedOut.has(p.phone) }))));

router.post('/', async (req, res) => {
  const { name, phone, size = 2 } = req.body ?? {};
  if (!name || !/^\+\d{8,15}$/.test(phone)) return res.status(400).json({ error: 'name and an E.164 phone are required' });
  if (!queue.optedOut.has(phone)) {
    try {
      await client.messages.create({ to: phone, from: process.env.TWILIO_NUMBER, body: `${name}, you're on the list. Reply YES to keep your place or NO to leave.` });
    } catch (err) {
      console.error(err.message);
      return res.status(502).json({ error: 'Could not text the guest, so they were not added' });
    }
  }
  res.status(201).json(queue.add({ name, phone, size }));
});

router.post('/:id/seat', (req, res) => {
  const party = queue.all().find((p) => p.id === Number(req.params.id));
  if (!party) return res.sendStatus(404);
  party.status = 'seated';
  res.json(party);
});

module.exports = router;
