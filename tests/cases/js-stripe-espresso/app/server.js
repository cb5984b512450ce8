import { randomUUID } from 'node:crypto';
import Database from 'better-sqlite3';
import express from 'express';
import Stripe from 'stripe';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;
const DRINKS_PER_MONTH = 20;
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const db = new Database(process.env.DATABASE_PATH || 'espresso.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS regulars (
    id INTEGER PRIMARY KEY, email TEXT UNIQUE NOT NULL, token TEXT NOT NULL,
    customer_id TEXT, subscription_id TEXT, status TEXT NOT NULL DEFAULT 'none', drinks INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE IF NOT EXISTS refills (ref TEXT PRIMARY KEY, regular_id INTEGER NOT NULL);
`);

const refill = db.transaction((regularId, ref) => {
  const { changes } = db.prepare('INSERT OR IGNORE INTO refills VALUES (?, ?)').run(ref, regularId);
  if (changes) db.prepare('UPDATE regulars SET drinks = drinks + ? WHERE id = ?').run(DRINKS_PER_MONTH, regularId);
});

const handlers = {
  async 'checkout.session.completed'(session) {
    const regular = db.prepare('SELECT * FROM regulars WHERE customer_id = ?').get(session.customer);
    if (!regular || session.payment_status === 'unpaid') return;
    const { id, status } = await stripe.subscriptions.retrieve(session.subscription);
    if (status !== 'canceled' || !regular.subscription_id) {
      db.prepare('UPDATE regulars SET subscription_id = ?, status = ? WHERE id = ?').run(id, status, regular.id);
    }
    refill(regular.id, session.id);
  },
  async 'invoice.paid'(invoice) {
    const subscriptionId = invoice.subscription;
    if (!subscriptionId || invoice.billing_reason !== 'subscription_cycle') return;
    const regular = db.prepare('SELECT * FROM regulars WHERE subscription_id = ?').get(subscriptionId);
    if (regular) refill(regular.id, invoice.id);
  },
  'checkout.session.async_payment_succeeded': (session) => handlers['checkout.session.completed'](session),
  'customer.subscription.updated': syncStatus,
  'customer.subscription.deleted': syncStatus,
};

async function syncStatus({ id }) {
  const { status } = await stripe.subscriptions.retrieve(id);
  db.prepare('UPDATE regulars SET status = ? WHERE subscription_id = ?').run(status, id);
}

function signedIn(req, res, next) {
  req.regular = db.prepare('SELECT * FROM regulars WHERE token = ?').get((req.get('authorization') ?? '').replace('Bearer ', ''));
  if (!req.regular) return res.status(401).json({ error: 'sign in first' });
  next();
}

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), async (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  await handlers[event.type]?.(event.data.object);
  res.json({ received: true });
});

app.use(express.json());

app.post('/signup', async (req, res) => {
  const email = req.body?.email;
  if (typeof email !== 'string' || !email.includes('@')) return res.status(400).json({ error: 'email is required' });
  if (db.prepare('SELECT 1 FROM regulars WHERE email = ?').get(email)) return res.status(409).json({ error: 'already registered' });
  const customer = await stripe.customers.create({ email });
  const token = randomUUID();
  db.prepare('INSERT INTO regulars (email, token, customer_id) VALUES (?, ?, ?)').run(email, token, customer.id);
  res.status(201).json({ token });
});

app.get('/me', signedIn, ({ regular }, res) => res.json({ email: regular.email, status: regular.status, drinks: regular.drinks }));

app.post('/pass', signedIn, async (req, res) => {
  if (!['none', 'canceled'].includes(req.regular.status)) return res.status(409).json({ error: 'you already have a pass' });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: req.regular.customer_id,
    line_items: [{ price: process.env.STRIPE_PRICE_ID, quantity: 1 }],
    success_url: `${APP_URL}/me`,
    cancel_url: `${APP_URL}/me`,
  });
  res.json({ url: session.url });
});

app.post('/drinks', signedIn, (req, res) => {
  const { changes } = db.prepare('UPDATE regulars SET drinks = drinks - 1 WHERE id = ? AND drinks > 0').run(req.regular.id);
  if (!changes) return res.status(402).json({ error: 'no drinks left' });
  res.status(201).json({ voucher: randomUUID().slice(0, 8) });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
