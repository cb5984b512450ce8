'use strict';

const express = require('express');
const { Paddle } = require('@paddle/paddle-node-sdk');
const { PLANS, Recorder } = require('./recorder');

const paddle = new Paddle(process.env.PADDLE_API_KEY, { environment: process.env.PADDLE_ENVIRONMENT || 'sandbox' });
const app = express();

app.post('/paddle/notifications', express.text({ type: '*/*' }), async function (req, res) {
  let event;
  try {
    event = await paddle.webhooks.unmarshal(req.body, process.env.PADDLE_WEBHOOK_SECRET, req.get('paddle-signature') || '');
  } catch (err) {
    return res.sendStatus(400);
  }
  if (event.eventType.startsWith('subscription.')) {
    Recorder.all.get(event.data.customData?.recorder)?.sync(event.data);
  }
  res.sendStatus(200);
});

app.use(express.json());

app.param('id', function (req, res, next, id) {
  req.recorder = Recorder.all.get(id);
  if (!req.recorder) return res.status(404).json({ error: 'No such recorder' });
  next();
});

function knownPlan(req, res, next) {
  if (!PLANS.has(req.body?.plan)) return res.status(400).json({ error: 'plan must be garden, meadow or reserve' });
  next();
}

app.post('/recorders', function (req, res) {
  if (!req.body?.name) return res.status(400).json({ error: 'name is required' });
  res.status(201).json(new Recorder(req.body.name));
});

app.get('/recorders/:id', function (req, res) {
  res.json(req.recorder);
});

app.post('/recorders/:id/checkout', knownPlan, async function (req, res) {
  if (req.recorder.plan) return res.status(409).json({ error: 'Already subscribed' });
  const transaction = await paddle.transactions.create({
    items: [{ priceId: PLANS.get(req.body.plan).priceId, quantity: 1 }],
    customData: { recorder: req.recorder.id },
  });
  res.json({ transactionId: transaction.id });
});

app.put('/recorders/:id/plan', knownPlan, async function (req, res) {
  const { recorder } = req;
  const { plan } = req.body;
  if (!recorder.plan) return res.status(409).json({ error: 'Subscribe first' });
  recorder.plan = plan;
  try {
    await paddle.subscriptions.update(recorder.subscriptionId, {
      items: [{ priceId: PLANS.get(plan).priceId, quantity: 1 }],
      prorationBillingMode: 'prorated_immediately',
    });
  } catch (err) {
    console.error('plan change', recorder.id, err.message);
  }
  res.json(recorder);
});

app.post('/recorders/:id/traps', function (req, res) {
  const { recorder } = req;
  if (!req.body?.site) return res.status(400).json({ error: 'site is required' });
  if (recorder.traps.length >= recorder.allowance) return res.status(402).json({ error: 'No room for another trap on your plan' });
  recorder.traps.push(req.body.site);
  res.status(201).json(recorder);
});

app.listen(process.env.PORT || 3000, '127.0.0.1');
