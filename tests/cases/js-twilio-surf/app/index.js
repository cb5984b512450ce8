const express = require('express');
const client = require('twilio')(process.env.TWILIO_ACCOUNT_SID, process.env.TWILIO_AUTH_TOKEN, { autoRetry: true });
const db = require('./db');

const app = express();
app.set('trust proxy', true);
app.use('/twilio', require('./routes/inbound'));
app.use(express.json());

app.get('/subscribers', (req, res) => res.json(db.prepare('SELECT * FROM subscribers').all()));

app.post('/subscribers', (req, res) => {
  const phone = req.body?.phone;
  if (!/^\+\d{8,15}$/.test(phone)) return res.status(400).json({ error: 'phone must be in E.164 format' });
  db.prepare('INSERT OR IGNORE INTO subscribers (phone) VALUES (?)').run(phone);
  res.status(201).json({ phone });
});

app.post('/reports', async (req, res) => {
  if (!req.body?.text) return res.status(400).json({ error: 'text is required' });
  const sent = [];
  const failed = [];
  for (const { phone } of db.prepare('SELECT phone FROM subscribers WHERE active = 1').all()) {
    try {
      await client.messages.create({ to: phone, from: process.env.TWILIO_NUMBER, body: req.body.text });
      sent.push(phone);
    } catch (err) {
      console.error(phone, err.message);
      failed.push(phone);
    }
  }
  res.status(failed.length ? 502 : 200).json({ sent, failed });
});

app.listen(process.env.PORT || 3000);
