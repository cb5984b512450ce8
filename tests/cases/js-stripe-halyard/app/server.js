import { randomUUID } from 'node:crypto';
import express from 'express';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const SHOP_URL = process.env.SHOP_URL ?? 'http://localhost:3000';

const products = new Map([
  ['sencha', { name: 'Sencha, 100 g', cents: 1400, stock: 40 }],
  ['assam', { name: 'Assam, 250 g', cents: 1800, stock: 40 }],
  ['kyusu', { name: 'Clay teapot', cents: 6200, stock: 10 }],
]);
const orders = new Map();

function notify(order, text) {
  order.updates.push({ at: new Date().toISOString(), text });
}

function cancel(order) {
  if (order.status === 'cancelled') return;
  if (order.status === 'paid') products.get(order.sku).stock += order.quantity;
  order.status = 'cancelled';
  notify(order, 'Your order has been cancelled.');
}

function onPaid(session) {
  const order = orders.get(session.client_reference_id);
  if (!order || order.status !== 'awaiting_payment' || session.payment_status !== 'paid') return;
  order.status = 'paid';
  order.paymentIntent = session.payment_intent;
  products.get(order.sku).stock -= order.quantity;
  notify(order, 'Thanks! We are packing your order.');
}

// Staff make refunds in the Stripe dashboard.
function onRefund(charge) {
  const order = [...orders.values()].find((o) => o.paymentIntent === charge.payment_intent);
  if (!order) return;
  order.refundedCents = Math.max(order.refundedCents, charge.amount_refunded);
  cancel(order);
}

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch (err) {
    return res.status(400).send(err.message);
  }
  switch (event.type) {
    case 'checkout.session.completed':
    case 'checkout.session.async_payment_succeeded':
      onPaid(event.data.object);
      break;
    case 'charge.refunded':
      onRefund(event.data.object);
      break;
  }
  res.json({ received: true });
});

app.use(express.json());

function staffOnly(req, res, next) {
  const token = process.env.STAFF_TOKEN;
  if (!token || req.get('authorization') !== `Bearer ${token}`) return res.sendStatus(401);
  next();
}

app.get('/products', (req, res) => {
  res.json([...products].map(([sku, product]) => ({ sku, ...product })));
});

app.post('/orders', async (req, res) => {
  const { sku, quantity = 1, email } = req.body ?? {};
  const product = products.get(sku);
  if (!product || !email || !Number.isInteger(quantity) || quantity < 1) {
    return res.status(400).json({ error: 'sku, email and a positive quantity are required' });
  }
  if (quantity > product.stock) return res.status(409).json({ error: 'not enough in stock' });

  const id = randomUUID();
  const session = await stripe.checkout.sessions.create({
    mode: 'payment',
    client_reference_id: id,
    customer_email: email,
    line_items: [
      { quantity, price_data: { currency: 'usd', unit_amount: product.cents, product_data: { name: product.name } } },
    ],
    success_url: `${SHOP_URL}/orders/${id}`,
    cancel_url: `${SHOP_URL}/products`,
  });
  orders.set(id, {
    id, sku, quantity, email,
    totalCents: product.cents * quantity,
    refundedCents: 0,
    status: 'awaiting_payment',
    updates: [],
  });
  res.status(201).json({ id, checkoutUrl: session.url });
});

app.get('/orders/:id', (req, res) => {
  const order = orders.get(req.params.id);
  if (!order) return res.sendStatus(404);
  const { paymentIntent, ...visible } = order;
  res.json(visible);
});

app.post('/orders/:id/ship', staffOnly, (req, res) => {
  const order = orders.get(req.params.id);
  if (!order) return res.sendStatus(404);
  if (order.status !== 'paid') return res.status(409).json({ error: `order is ${order.status}` });
  order.status = 'shipped';
  notify(order, 'Your order is on its way.');
  res.json({ status: order.status });
});

app.listen(process.env.PORT ?? 3000);
