const express = require('express');
const { validateRequest } = require('twilio');

const votes = new Map();
const app = express();

app.post('/vote', express.urlencoded({ extended: false }), (req, res) => {
  const url = `${req.protocol}://${req.get('host')}${req.originalUrl}`;
  if (!validateRequest(process.env.TWILIO_AUTH_TOKEN, req.get('X-Twilio-Signature') ?? '', url, req.body)) return res.sendStatus(403);
  votes.set(req.body.From, req.body.Body);
  res.type('xml').send('<Response/>');
});

app.get('/results', (req, res) => res.json({ votes: votes.size }));
app.listen(process.env.PORT);
