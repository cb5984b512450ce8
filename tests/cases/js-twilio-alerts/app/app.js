const express = require('express');
const twilio = require('twilio');

const client = twilio(process.env.TWILIO_ACCOUNT_SID, process.env.TWILIO_AUTH_TOKEN);
const alerts = new Map();
const app = express();

app.post('/alerts', express.json(), async (req, res) => {
  const message = await client.messages.create({
    to: req.body.phone,
    from: process.env.TWILIO_NUMBER,
    body: req.body.text,
    statusCallback: `${process.env.PUBLIC_URL}/status`,
  });
  alerts.set(message.sid, { status: message.status });
  res.status(202).json({ id: message.sid });
});

app.get('/alerts/:id', (req, res) => (alerts.has(req.params.id) ? res.json(alerts.get(req.params.id)) : res.sendStatus(404)));

app.post('/status', express.urlencoded(), twilio.webhook({ url: `${process.env.PUBLIC_URL}/status` }), (req, res) => {
  const alert = alerts.get(req.body.MessageSid);
  if (alert) alert.status = req.body.MessageStatus;
  res.sendStatus(204);
});

app.listen(process.env.PORT);
