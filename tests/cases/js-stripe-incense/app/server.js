import { randomUUID } from 'node:crypto';
import express from 'express';
import Stripe from 'stripe';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const CURRENCIES = ['usd', 'eur', 'jpy'];
const PRODUCTS = [
  { sku: 'sandalwood', name: 'Sandalwood sticks', prices: { usd: 12.5, eur: 11.9, jpy: 1800 } },
  { sku: 'hinoki', name: 'Hinoki cones', prices: { usd: 9.99, eur: 9.5, jpy: 1400 } },
  { sku: 'agarwood', name: 'Agarwood coils', prices: { usd: 34, eur: 32, jpy: 4900 } },
];
const GIFT_BOX = { usd: 3.5, eur: 3, jpy: 500 };

const customers = new Map();
const orders = new Map();

const toStripeAmount = (amount) => Math.round(amount * 100);

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  const session = event.data.object;
  const order = orders.get(session.id);
  if (order?.status === 'open') {
    if (event.type === 'checkout.session.completed' && session.payment_status === 'paid') order.status = 'paid';
    if (event.type === 'checkout.session.expired') order.status = 'expired';
  }
  res.json({ received: true });
});

app.use(express.json());

app.get('/products', (req, res) => res.json({ products: PRODUCTS, giftBox: GIFT_BOX }));

app.post('/signup', async (req, res) => {
  const email = String(req.body?.email ?? '').trim().toLowerCase();
  if (!email.includes('@')) return res.status(400).json({ error: 'a valid email is required' });
  if ([...customers.values()].some((other) => other.email === email)) return res.status(409).json({ error: 'that email is taken' });
  const { id: stripeId } = await stripe.customers.create({ email });
  const id = randomUUID();
  customers.set(id, { id, email, stripeId, orders: [] });
  res.status(201).json({ id, email });
});

app.param('id', (req, res, next, id) => {
  req.customer = customers.get(id);
  if (!req.customer) return res.status(404).json({ error: 'no such customer' });
  next();
});

app.get('/customers/:id', (req, res) => res.json({ email: req.customer.email, orders: req.customer.orders }));

app.post('/customers/:id/orders', async (req, res) => {
  const { sku, quantity = 1, giftBox = false } = req.body ?? {};
  const currency = String(req.body?.currency ?? 'usd').toLowerCase();
  const product = PRODUCTS.find((each) => each.sku === sku);
  if (!product) return res.status(400).json({ error: 'unknown sku' });
  if (!CURRENCIES.includes(currency)) return res.status(400).json({ error: 'currency must be usd, eur or jpy' });
  if (!Number.isInteger(quantity) || quantity < 1 || quantity > 20) return res.status(400).json({ error: 'quantity must be 1 to 20' });

  const price = product.prices[currency];
  const line = (name, amount, count) => ({ quantity: count, price_data: { currency, unit_amount: amount, product_data: { name } } });
  const lines = [line(product.name, toStripeAmount(price), quantity)];
  if (giftBox) lines.push(line('Gift box', toStripeAmount(GIFT_BOX[currency]), 1));

  const session = await stripe.checkout.sessions.create({
    mode: 'payment',
    customer: req.customer.stripeId,
    payment_method_types: ['card'],
    line_items: lines,
    success_url: `${APP_URL}/thanks`,
    cancel_url: APP_URL,
  });
  const total = Number((price * quantity + (giftBox ? GIFT_BOX[currency] : 0)).toFixed(2));
  const order = { id: session.id, sku, quantity, giftBox: Boolean(giftBox), currency, total, status: 'open' };
  orders.set(order.id, order);
  req.customer.orders.push(order);
  res.status(201).json({ ...order, url: session.url });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
