const { randomUUID } = require('node:crypto');
const express = require('express');
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY);

const PRICES = { solo: process.env.STRIPE_PRICE_SOLO, studio: process.env.STRIPE_PRICE_STUDIO };
const FEATURES = { solo: { rooms: 1, mastering: false }, studio: { rooms: 6, mastering: true } };
const bands = new Map();
const app = express();

function apply(subscription, at) {
  const band = bands.get(subscription.metadata.band);
  if (!band || at < band.asOf) return;
  band.asOf = at;
  if (subscription.status === 'canceled') {
    Object.assign(band, { rooms: 0, mastering: false });
    return;
  }
  const tier = Object.keys(PRICES).find((name) => PRICES[name] === subscription.items.data[0].price.id);
  band.rooms = FEATURES[tier].rooms;
  if (FEATURES[tier].mastering) band.mastering = true;
}

app.post('/stripe', express.raw({ type: '*/*' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.sendStatus(400);
  }
  if (event.type.startsWith('customer.subscription.')) apply(event.data.object, event.created);
  res.sendStatus(200);
});

app.post('/bands', express.json(), async (req, res) => {
  const { name, tier } = req.body;
  if (!name || !PRICES[tier]) return res.status(400).json({ error: 'name and tier are required' });
  const id = randomUUID();
  try {
    const { url } = await stripe.checkout.sessions.create({
      mode: 'subscription',
      line_items: [{ price: PRICES[tier], quantity: 1 }],
      subscription_data: { metadata: { band: id } },
      success_url: 'https://studio.example.com/',
    });
    bands.set(id, { name, rooms: 0, mastering: false, asOf: 0 });
    res.json({ id, url });
  } catch {
    res.status(502).json({ error: 'Billing is unavailable' });
  }
});

app.get('/bands/:id', (req, res) => {
  const band = bands.get(req.params.id);
  return band ? res.json({ rooms: band.rooms, mastering: band.mastering }) : res.sendStatus(404);
});

app.listen(process.env.PORT || 3000);
