const express = require('express');
const { Resend } = require('resend');
const store = require('../data');

const resend = new Resend(process.env.RESEND_API_KEY);
const router = (module.exports = express.Router());

router.use(express.json(), (req, res, next) => {
  const pw = process.env.COMMITTEE_PASSWORD;
  if (!pw || req.get('x-password') !== pw) return res.status(401).end();
  next();
});

router.get('/holders', (req, res) => res.json(store.data.holders));

router.post('/holders', (req, res) => {
  const { name, email, plot } = req.body;
  if (!name || typeof email !== 'string' || !plot) return res.status(400).json({ error: 'name, email, plot' });
  if (store.holder(email)) return res.status(409).json({ error: 'already on the list' });
  const h = { name, email: email.toLowerCase(), plot, by: 'email', bounces: 0 };
  store.data.holders.push(h);
  store.keep();
  res.status(201).json(h);
});

router.post('/notices', async (req, res) => {
  const { subject, text } = req.body;
  if (!subject || !text) return res.status(400).json({ error: 'subject, text' });
  const out = { emailed: [], failed: [], toPrint: [] };
  for (const h of store.data.holders) {
    if (h.by === 'post') {
      out.toPrint.push(h.plot);
      continue;
    }
    const { error } = await resend.emails.send({
      from: process.env.NOTICE_FROM,
      to: h.email,
      subject,
      text: `Dear ${h.name} (plot ${h.plot}),\n\n${text}\n\nThe Committee`,
    });
    (error ? out.failed : out.emailed).push(h.plot);
  }
  res.status(out.failed.length ? 502 : 200).json(out);
});
