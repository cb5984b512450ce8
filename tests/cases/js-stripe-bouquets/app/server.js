import { randomUUID } from 'node:crypto';
import express from 'express';
import Stripe from 'stripe';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const subscribers = new Map();
const byCustomer = (id) => [...subscribers.values()].find((subscriber) => subscriber.customerId === id);
const isSubscribed = (subscriber) => !['none', 'canceled', 'incomplete_expired'].includes(subscriber.status);

async function refresh(subscriber) {
  const { data } = await stripe.subscriptions.list({ customer: subscriber.customerId, status: 'all' });
  const subscription = data.find(isSubscribed) ?? data[0];
  if (!subscription) return;
  subscriber.subscriptionId = subscription.id;
  subscriber.status = subscription.status;
  subscriber.periodEnd = subscription.items.data[0].current_period_end;
  subscriber.ending = subscription.cancel_at_period_end;
}

async function saveCard(subscriber, session) {
  const intent = await stripe.setupIntents.retrieve(session.setup_intent);
  const order = subscriber.cardSessions.indexOf(session.id);
  if (intent.status !== 'succeeded' || order < subscriber.cardOrder) return;
  const card = intent.payment_method;
  await stripe.customers.update(subscriber.customerId, { invoice_settings: { default_payment_method: card } });
  subscriber.cardLast4 = (await stripe.paymentMethods.retrieve(card)).card.last4;
  subscriber.cardOrder = order;
}

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), async (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  const object = event.data.object;
  const subscriber = byCustomer(object.customer);
  if (!subscriber) return res.json({ received: true });
  if (event.type === 'checkout.session.completed') {
    await refresh(subscriber);
    if (object.mode === 'setup') await saveCard(subscriber, object);
  } else if (event.type.startsWith('customer.subscription.')) {
    await refresh(subscriber);
  } else if (event.type === 'invoice.paid' && object.parent?.subscription_details) {
    subscriber.bouquets.add(object.id);
  }
  res.json({ received: true });
});

app.use(express.json());

app.post('/signup', async (req, res) => {
  const email = String(req.body?.email ?? '').trim().toLowerCase();
  if (!email.includes('@')) return res.status(400).json({ error: 'a valid email is required' });
  if ([...subscribers.values()].some((other) => other.email === email)) return res.status(409).json({ error: 'that email is taken' });
  const customer = await stripe.customers.create({ email });
  const id = randomUUID();
  subscribers.set(id, { id, email, customerId: customer.id, status: 'none', bouquets: new Set(), cardSessions: [], cardOrder: 0 });
  res.status(201).json({ id, email });
});

app.param('id', (req, res, next, id) => {
  req.subscriber = subscribers.get(id);
  if (!req.subscriber) return res.status(404).json({ error: 'no such subscriber' });
  next();
});

app.get('/subscribers/:id', (req, res) => {
  const { email, status, periodEnd = null, ending = false, cardLast4 = null, bouquets } = req.subscriber;
  res.json({ email, status, periodEnd, ending, savedCard: cardLast4, bouquets: bouquets.size });
});

app.post('/subscribers/:id/subscribe', async (req, res) => {
  await refresh(req.subscriber);
  if (isSubscribed(req.subscriber)) return res.status(409).json({ error: 'already subscribed' });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: req.subscriber.customerId,
    payment_method_types: ['card'],
    line_items: [{ price: process.env.STRIPE_PRICE_ID, quantity: 1 }],
    success_url: `${APP_URL}/welcome`,
    cancel_url: APP_URL,
  });
  res.status(201).json({ id: session.id, url: session.url });
});

app.post('/subscribers/:id/card', async (req, res) => {
  const session = await stripe.checkout.sessions.create({
    mode: 'setup',
    customer: req.subscriber.customerId,
    payment_method_types: ['card'],
    success_url: `${APP_URL}/card-saved`,
    cancel_url: APP_URL,
  });
  req.subscriber.cardSessions.push(session.id);
  res.status(201).json({ id: session.id, url: session.url });
});

app.post('/subscribers/:id/cancel', async (req, res) => {
  if (!isSubscribed(req.subscriber)) return res.status(409).json({ error: 'not subscribed' });
  await stripe.subscriptions.update(req.subscriber.subscriptionId, { cancel_at_period_end: true });
  await refresh(req.subscriber);
  res.json({ status: req.subscriber.status, ending: req.subscriber.ending });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
