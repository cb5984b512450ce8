import { randomUUID } from 'node:crypto';
import express from 'express';
import Database from 'libsql';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const site = process.env.APP_URL ?? 'http://localhost:3000';
const db = new Database(process.env.DATABASE_PATH ?? 'divelog.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS divers (
    id TEXT PRIMARY KEY, email TEXT NOT NULL, session TEXT NOT NULL,
    stripe_customer TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'none', had_trial INTEGER NOT NULL DEFAULT 0
  );
  CREATE TABLE IF NOT EXISTS dives (diver_id TEXT NOT NULL, place TEXT NOT NULL, metres REAL NOT NULL);
`);
const query = (sql) => db.prepare(sql);
const PLUS_STATUSES = ['trialing', 'active', 'past_due'];
const hasPlus = (diver) => PLUS_STATUSES.includes(diver.status);
const divesOf = (diver) => query('SELECT place, metres FROM dives WHERE diver_id = ?').all(diver.id);

const billing = express.Router();

billing.post('/webhook', express.raw({ type: '*/*' }), async (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.sendStatus(400);
  }
  if (event.type.startsWith('customer.subscription.')) {
    const { customer } = event.data.object;
    const [diver] = query('SELECT id FROM divers WHERE stripe_customer = ?').all(customer);
    if (diver) {
      const { data } = await stripe.subscriptions.list({ customer });
      const current = data.find(hasPlus) ?? data[0];
      query('UPDATE divers SET status = ?, had_trial = 1 WHERE id = ?').run(current?.status ?? 'none', diver.id);
    }
  }
  res.sendStatus(200);
});

const account = express.Router();

account.use((req, res, next) => {
  const session = (req.headers.authorization ?? '').replace('Bearer ', '');
  [req.diver] = query('SELECT * FROM divers WHERE session = ?').all(session);
  if (!req.diver) return res.status(401).json({ error: 'sign in first' });
  next();
});

account.get('/', (req, res) => {
  res.json({ email: req.diver.email, plus: hasPlus(req.diver), status: req.diver.status, dives: divesOf(req.diver) });
});

account.post('/plus', async (req, res) => {
  if (hasPlus(req.diver)) return res.status(409).json({ error: 'you have Plus already' });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: req.diver.stripe_customer,
    line_items: [{ price: process.env.STRIPE_PRICE_PLUS, quantity: 1 }],
    ...(req.body?.trial && !req.diver.had_trial ? { subscription_data: { trial_period_days: 14 } } : {}),
    success_url: `${site}/account`,
  });
  res.json({ url: session.url });
});

account.post('/dives', (req, res) => {
  const { place, metres } = req.body ?? {};
  if (typeof place !== 'string' || !(metres > 0)) return res.status(400).json({ error: 'place and metres are required' });
  query('INSERT INTO dives VALUES (?, ?, ?)').run(req.diver.id, place, Number(metres));
  res.status(201).json({ logged: divesOf(req.diver).length });
});

account.get('/stats', (req, res) => {
  if (!hasPlus(req.diver)) return res.status(402).json({ error: 'statistics need Plus' });
  const depths = divesOf(req.diver).map((dive) => dive.metres);
  res.json({ dives: depths.length, deepest: Math.max(0, ...depths) });
});

account.delete('/', async (req, res) => {
  query('DELETE FROM dives WHERE diver_id = ?').run(req.diver.id);
  query('DELETE FROM divers WHERE id = ?').run(req.diver.id);
  res.sendStatus(204);
});

const app = express();
app.use('/billing', billing);
app.use(express.json());
app.use('/account', account);

app.post('/register', async (req, res) => {
  const email = req.body?.email;
  if (typeof email !== 'string' || !email.includes('@')) return res.status(400).json({ error: 'email is required' });
  const customer = await stripe.customers.create({ email });
  const token = randomUUID();
  query('INSERT INTO divers (id, email, session, stripe_customer) VALUES (?, ?, ?, ?)').run(randomUUID(), email, token, customer.id);
  res.status(201).json({ token });
});

app.listen(process.env.PORT ?? 3000);
