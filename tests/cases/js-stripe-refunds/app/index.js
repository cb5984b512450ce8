const { randomUUID } = require('crypto');
const express = require('express');
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY, { maxNetworkRetries: 0 });

const orders = {};
const app = express().use(express.json());

async function persistently(work) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === 5 || error.statusCode < 500) throw error;
      await new Promise((resolve) => setTimeout(resolve, 400 * attempt));
    }
  }
}

app.post('/orders', async (req, res) => {
  const id = randomUUID();
  const intent = await stripe.paymentIntents.create(
    { amount: 6000, currency: 'usd', payment_method: req.body.paymentMethod, confirm: true, automatic_payment_methods: { enabled: true, allow_redirects: 'never' } },
    { idempotencyKey: id },
  );
  if (intent.status !== 'succeeded') return res.sendStatus(402);
  orders[id] = { id, intent: intent.id, refunded: 0 };
  res.status(201).json(orders[id]);
});

app.post('/orders/:id/refund', async (req, res) => {
  const order = orders[req.params.id];
  if (!order) return res.sendStatus(404);
  await persistently(() => stripe.refunds.create({ payment_intent: order.intent, amount: 1000 }));
  order.refunded += 1000;
  res.json(order);
});

app.listen(process.env.PORT || 3000);
