const express = require('express');
const twilio = require('twilio');
const db = require('../db');

const router = express.Router();
const COMMANDS = { PAUSE: 0, RESUME: 1, START: 1 };

const receive = db.transaction(({ MessageSid, From, Body = '' }) => {
  if (!db.prepare('INSERT OR IGNORE INTO inbox VALUES (?, ?, ?)').run(MessageSid, From, Body).changes) return;
  const active = COMMANDS[Body.trim().toUpperCase()];
  if (active !== undefined) db.prepare('UPDATE subscribers SET active = ? WHERE phone = ?').run(active, From);
});

router.post('/inbound', express.urlencoded({ extended: false }), (req, res) => {
  const url = `${req.protocol}://${req.get('host')}${req.originalUrl}`;
  if (!twilio.validateRequest(process.env.TWILIO_AUTH_TOKEN, req.get('X-Twilio-Signature') || '', url, req.body || {})) {
    return res.sendStatus(403);
  }
  receive(req.body);
  res.type('text/xml').send(new twilio.twiml.MessagingResponse().toString());
});

module.exports = router;
