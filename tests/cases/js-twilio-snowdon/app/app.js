const express = require('express');
const twilio = require('twilio');
const config = require('./config');
const rounds = require('./rounds');

const app = express();

function officeOnly(req, res, next) {
  if (!config.officeKey || req.get('x-office-key') !== config.officeKey) {
    return res.status(401).json({ error: 'Office key required' });
  }
  next();
}

app.get('/health', (req, res) => res.json({ ok: true }));
app.use('/rounds', officeOnly, express.json(), rounds.router);

app.post('/twilio/status', express.urlencoded({ extended: false }), (req, res) => {
  const signature = req.get('x-twilio-signature') || '';
  const url = config.publicUrl + req.originalUrl;
  if (!twilio.validateRequest(config.twilio.authToken, signature, url, req.body)) return res.sendStatus(403);
  rounds.recordStatus(req.body.MessageSid, req.body.MessageStatus);
  res.sendStatus(204);
});

app.listen(config.port, () => console.log(`rounds on ${config.port}`));
