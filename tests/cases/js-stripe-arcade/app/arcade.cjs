const express = require('express');
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY);

function createArcade() {
  const players = new Map();
  const seen = new Set();
  const app = express();

  app.post('/hooks', express.raw({ type: '*/*' }), (req, res) => {
    let event;
    try {
      event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.WEBHOOK_SECRET);
    } catch {
      return res.sendStatus(400);
    }
    const delivery = req.get('stripe-event-id');
    if (seen.has(delivery)) return res.sendStatus(200);
    seen.add(delivery);
    if (event.type === 'payment_intent.succeeded') {
      const player = players.get(event.data.object.metadata.handle);
      if (player) player.coins += event.data.object.amount / 10;
    }
    res.sendStatus(200);
  });

  app.put('/players/:handle', (req, res) => {
    if (!players.has(req.params.handle)) players.set(req.params.handle, { coins: 0 });
    res.sendStatus(204);
  });

  app.post('/players/:handle/coins', express.json(), (req, res, next) => {
    if (!players.has(req.params.handle)) return res.sendStatus(404);
    stripe.paymentIntents
      .create({ amount: req.body.cents, currency: 'usd', metadata: { handle: req.params.handle } })
      .then((intent) => res.json({ secret: intent.client_secret }), next);
  });
  return app;
}

createArcade().listen(process.env.PORT || 4000);
