import { randomBytes } from 'node:crypto';
import Database from 'better-sqlite3';
import express from 'express';
import Stripe from 'stripe';

const env = process.env;
const PORT = env.PORT ?? 3000;
const APP_URL = env.APP_URL ?? `http://localhost:${PORT}`;
const PRICES = { monthly: env.STRIPE_PRICE_MONTHLY, annual: env.STRIPE_PRICE_ANNUAL };
const stripe = new Stripe(env.STRIPE_SECRET_KEY);

const db = new Database(env.DATABASE_PATH ?? 'cryptic.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS solvers (id INTEGER PRIMARY KEY, email TEXT UNIQUE, token TEXT UNIQUE, customer TEXT UNIQUE);
  CREATE TABLE IF NOT EXISTS subscriptions (
    id TEXT PRIMARY KEY,
    customer TEXT NOT NULL,
    status TEXT NOT NULL,
    period_end TEXT NOT NULL,
    ending INTEGER NOT NULL
  );
`);

const toIso = (seconds) => new Date(seconds * 1000).toISOString();

async function refresh(subscriptionId) {
  const subscription = await stripe.subscriptions.retrieve(subscriptionId);
  db.prepare('INSERT OR REPLACE INTO subscriptions VALUES (@id, @customer, @status, @periodEnd, @ending)').run({
    id: subscription.id,
    customer: subscription.customer,
    status: subscription.status,
    periodEnd: toIso(subscription.current_period_end),
    ending: subscription.cancel_at_period_end ? 1 : 0,
  });
}

function solver(req, res, next) {
  req.solver = db.prepare('SELECT * FROM solvers WHERE token = ?').get(req.get('authorization')?.slice('Bearer '.length) ?? '');
  if (!req.solver) return res.status(401).json({ error: 'sign in first' });
  req.subscription = db
    .prepare(`SELECT * FROM subscriptions WHERE customer = ? AND status IN ('active', 'trialing', 'past_due') ORDER BY period_end DESC`)
    .get(req.solver.customer);
  next();
}

const app = express();

app.post('/webhooks/stripe', express.raw({ type: '*/*' }), async (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), env.STRIPE_WEBHOOK_SECRET);
  } catch (err) {
    return res.status(400).send(err.message);
  }
  if (event.type.startsWith('customer.subscription.')) await refresh(event.data.object.id);
  res.json({ received: true });
});

app.use(express.json());

app.post('/solvers', async (req, res) => {
  const email = String(req.body?.email ?? '').toLowerCase();
  if (!email.includes('@')) return res.status(400).json({ error: 'email is required' });
  if (db.prepare('SELECT 1 FROM solvers WHERE email = ?').get(email)) return res.status(409).json({ error: 'already registered' });
  const customer = await stripe.customers.create({ email });
  const added = db
    .prepare('INSERT INTO solvers (email, token, customer) VALUES (?, ?, ?) RETURNING id, email, token')
    .get(email, randomBytes(24).toString('hex'), customer.id);
  res.status(201).json(added);
});

app.post('/subscribe', solver, async (req, res) => {
  const plan = req.body?.plan ?? 'monthly';
  if (!Object.hasOwn(PRICES, plan)) return res.status(400).json({ error: 'plan must be monthly or annual' });
  if (req.subscription) return res.status(409).json({ error: 'already subscribed' });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: req.solver.customer,
    line_items: [{ price: PRICES[plan], quantity: 1 }],
    success_url: `${APP_URL}/account`,
    cancel_url: APP_URL,
  });
  res.json({ url: session.url });
});

app.get('/account', solver, (req, res) => {
  res.json({
    email: req.solver.email,
    subscribed: Boolean(req.subscription),
    periodEnd: req.subscription?.period_end ?? null,
    renews: Boolean(req.subscription && !req.subscription.ending),
  });
});

app.post('/cancel', solver, async (req, res) => {
  if (!req.subscription) return res.status(409).json({ error: 'nothing to cancel' });
  const updated = await stripe.subscriptions.update(req.subscription.id, { cancel_at_period_end: true });
  db.prepare('UPDATE subscriptions SET ending = 1 WHERE id = ?').run(updated.id);
  res.json({ accessUntil: toIso(updated.current_period_end) });
});

app.get('/puzzles/today', solver, (req, res) => {
  if (!req.subscription) return res.status(402).json({ error: 'subscribers only' });
  res.json({ setter: 'Heron', clues: [{ across: 1, clue: 'Quiet listen, rearranged (6)' }] });
});

app.use((err, req, res, next) => {
  console.error(err);
  res.status(err.expose ? err.status : 500).json({ error: 'something went wrong' });
});

app.listen(PORT, () => console.log(`cryptic club on ${PORT}`));
