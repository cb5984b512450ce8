const express = require('express');
const twilio = require('twilio');
const queue = require('../queue');

const router = express.Router();
const handled = new Set();
const REPLIES = { YES: 'coming', NO: 'left' };

function fromTwilio(req, res, next) {
  const url = `${req.protocol}://${req.get('host')}${req.path}`;
  const valid = twilio.validateRequest(process.env.TWILIO_AUTH_TOKEN, req.get('x-twilio-signature') ?? '', url, req.body ?? {});
  if (!valid) return res.sendStatus(403);
  next();
}

router.post('/inbound', express.urlencoded({ extended: false }), fromTwilio, (req, res) => {
  const { MessageSid, From, Body = '' } = req.body;
  const word = Body.trim().toUpperCase();
  const twiml = new twilio.twiml.MessagingResponse();

  if (!handled.has(MessageSid)) {
    const party = queue.byPhone(From);
    if (word === 'STOP') queue.optedOut.add(From);
    if (word === 'START') queue.optedOut.delete(From);
    if (party && REPLIES[word]) {
      party.status = REPLIES[word];
      twiml.message(word === 'YES' ? 'See you shortly!' : 'No problem, another time.');
    }
    handled.add(MessageSid);
  }
  res.type('text/xml').send(twiml.toString());
});

module.exports = router;
