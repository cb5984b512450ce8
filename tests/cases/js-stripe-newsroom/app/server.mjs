import Database from 'better-sqlite3';
import express from 'express';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const db = new Database('newsroom.db');
db.exec(`
  create table if not exists readers (id integer primary key, email text unique, customer text, status text default 'none', renews_at integer, as_of integer default 0);
  create table if not exists history (reader integer, event_id text unique, status text, at text default current_timestamp);
`);
const app = express();

app.post('/readers', express.json(), async (req, res) => {
  const customer = await stripe.customers.create({ email: req.body.email });
  const { lastInsertRowid } = db.prepare('insert or replace into readers (email, customer) values (?, ?)').run(req.body.email, customer.id);
  res.status(201).json({ reader: { id: lastInsertRowid } });
});

app.post('/readers/:id/subscribe', async (req, res) => {
  const reader = db.prepare('select * from readers where id = ?').get(req.params.id);
  if (!reader) return res.sendStatus(404);
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: reader.customer,
    line_items: [{ price: process.env.PRICE_ID, quantity: 1 }],
    success_url: 'https://news.example/welcome',
  });
  res.redirect(303, session.url);
});

app.get('/readers/:id', (req, res) => res.json(db.prepare('select email, status, renews_at from readers where id = ?').get(req.params.id)));

app.post('/webhook', express.raw({ type: 'application/json' }), (req, res) => {
  const event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
  if (!/^customer\.subscription\./.test(event.type)) return res.end();
  const subscription = event.data.object;
  const reader = db.prepare('select * from readers where customer = ?').get(subscription.customer);
  db.transaction(() => {
    if (!db.prepare('insert or ignore into history (reader, event_id, status) values (?, ?, ?)').run(reader.id, event.id, subscription.status).changes) return;
    db.prepare('update readers set status = ?, renews_at = ?, as_of = ? where id = ?').run(subscription.status, subscription.items.data[0].current_period_end, event.created, reader.id);
  })();
  res.end();
});

app.listen(process.env.PORT);
