const { randomUUID } = require('node:crypto');
const express = require('express');
const { stripe, chargeRide } = require('./charge');

const riders = new Map();
const rides = new Map();
const app = express().use(express.json());

function fare(startedAt) {
  const minutes = Math.max(1, Math.ceil((Date.now() - startedAt) / 60000));
  return 100 + 25 * minutes;
}

app.post('/riders', async (req, res) => {
  const { email, paymentMethod } = req.body || {};
  if (!email || !paymentMethod) return res.status(400).json({ error: 'email and paymentMethod are required' });
  const customer = await stripe.customers.create({ email });
  const card = await stripe.paymentMethods.attach(paymentMethod, { customer: customer.id });
  const rider = { id: randomUUID(), email, customerId: customer.id, card: card.id };
  riders.set(rider.id, rider);
  res.status(201).json({ id: rider.id, email });
});

app.put('/riders/:id/card', async (req, res) => {
  const rider = riders.get(req.params.id);
  if (!rider) return res.status(404).json({ error: 'unknown rider' });
  if (!req.body?.paymentMethod) return res.status(400).json({ error: 'paymentMethod is required' });
  rider.card = (await stripe.paymentMethods.attach(req.body.paymentMethod, { customer: rider.customerId })).id;
  res.sendStatus(204);
});

app.post('/rides', (req, res) => {
  const { riderId, scooter } = req.body || {};
  if (!riders.has(riderId) || !scooter) return res.status(400).json({ error: 'riderId and scooter are required' });
  const ride = { id: randomUUID(), riderId, scooter, startedAt: Date.now(), status: 'riding' };
  rides.set(ride.id, ride);
  res.status(201).json(ride);
});

app.get('/rides/:id', (req, res) => {
  const ride = rides.get(req.params.id);
  return ride ? res.json(ride) : res.status(404).json({ error: 'unknown ride' });
});

app.post('/rides/:id/end', async (req, res) => {
  const ride = rides.get(req.params.id);
  if (!ride) return res.status(404).json({ error: 'unknown ride' });
  if (ride.status === 'paid') return res.json(ride);
  if (ride.status === 'charging') return res.status(409).json({ error: 'payment in progress' });

  ride.cents ??= fare(ride.startedAt);
  ride.status = 'charging';
  try {
    const intent = await chargeRide(ride, riders.get(ride.riderId));
    ride.payment = intent.id;
    ride.status = intent.status === 'succeeded' ? 'paid' : 'unpaid';
  } catch (err) {
    ride.status = 'unpaid';
    throw err;
  }
  res.status(ride.status === 'paid' ? 200 : 402).json(ride);
});

app.use((err, req, res, next) => {
  if (err.type === 'StripeCardError') return res.status(402).json({ error: err.message });
  console.error(err.message);
  res.status(err.status || 502).json({ error: 'That did not go through, please try again' });
});

app.listen(process.env.PORT || 3000);
