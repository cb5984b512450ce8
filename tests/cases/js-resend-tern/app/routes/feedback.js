const express = require('express');
const { Webhook } = require('svix');
const store = require('../data');

const router = (module.exports = express.Router());
const STRIKES = 3; // three bounced notices and they go on the paper list

router.post('/', express.text({ type: '*/*' }), (req, res) => {
  try {
    new Webhook(process.env.RESEND_WEBHOOK_SECRET).verify(req.body, req.headers);
  } catch (e) {
    return res.status(400).end();
  }
  const evt = JSON.parse(req.body);
  const h = store.holder([].concat(evt.data.to)[0]);
  if (!h) return res.end();

  switch (evt.type) {
    case 'email.delivered':
      h.lastDelivered = evt.created_at;
      break;
    case 'email.bounced':
      h.bounces += 1;
      if (h.bounces >= STRIKES) h.by = 'post';
      break;
    case 'email.complained':
      h.by = 'post';
      break;
  }
  store.keep();
  res.end();
});
