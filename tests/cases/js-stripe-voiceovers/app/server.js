import { randomBytes } from 'node:crypto';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const origin = process.env.APP_URL ?? 'http://localhost:3000';
const WELCOME_TAKES = 3;
const MONTHLY_TAKES = 40;

const studios = new Map();
const settledInvoices = new Set();
const studioOf = (customerId) => [...studios.values()].find((studio) => studio.customerId === customerId);

async function refreshStatus(studio) {
  const { data } = await stripe.subscriptions.list({ customer: studio.customerId, limit: 100 });
  const live = data.find((sub) => ['active', 'trialing', 'past_due'].includes(sub.status));
  studio.subscribed = Boolean(live);
  studio.renewsAt = live?.items.data[0].current_period_end ?? null;
}

async function addMonthlyTakes(studio, invoice) {
  const subscriptionId = invoice.subscription;
  if (!subscriptionId) return;
  if (!['subscription_create', 'subscription_cycle'].includes(invoice.billing_reason)) return;
  const subscription = await stripe.subscriptions.retrieve(subscriptionId);
  if (subscription.items.data[0].price.id !== process.env.STRIPE_PRICE_MONTHLY) return;
  if (settledInvoices.has(invoice.id)) return;
  settledInvoices.add(invoice.id);
  studio.takes += MONTHLY_TAKES;
}

const app = new Hono();
const readBody = (c) => c.req.json().then((body) => body ?? {}, () => ({}));

app.post('/webhooks/stripe', async (c) => {
  let event;
  try {
    event = await stripe.webhooks.constructEventAsync(await c.req.text(), c.req.header('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return c.json({ error: 'bad signature' }, 400);
  }
  const studio = studioOf(event.data.object.customer);
  if (studio && event.type === 'invoice.paid') await addMonthlyTakes(studio, event.data.object);
  if (studio && event.type.startsWith('customer.subscription.')) await refreshStatus(studio);
  return c.json({ received: true });
});

app.post('/signup', async (c) => {
  const { email } = await readBody(c);
  if (typeof email !== 'string' || !email.includes('@')) return c.json({ error: 'email is required' }, 400);
  if ([...studios.values()].some((studio) => studio.email === email)) return c.json({ error: 'already registered' }, 409);
  const customer = await stripe.customers.create({ email });
  const apiKey = randomBytes(20).toString('hex');
  studios.set(apiKey, { email, customerId: customer.id, takes: WELCOME_TAKES, subscribed: false, renewsAt: null, clips: [] });
  return c.json({ apiKey }, 201);
});

app.use('/api/*', async (c, next) => {
  const studio = studios.get(c.req.header('x-api-key'));
  if (!studio) return c.json({ error: 'unknown API key' }, 401);
  c.set('studio', studio);
  await next();
});

app.get('/api/studio', (c) => {
  const { email, takes, subscribed, renewsAt, clips } = c.get('studio');
  return c.json({ email, takes, subscribed, renewsAt, clips });
});

app.post('/api/subscribe', async (c) => {
  const studio = c.get('studio');
  if (studio.subscribed) return c.json({ error: 'already subscribed' }, 409);
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: studio.customerId,
    line_items: [{ price: process.env.STRIPE_PRICE_MONTHLY, quantity: 1 }],
    allow_promotion_codes: true,
    success_url: `${origin}/welcome`,
    cancel_url: `${origin}/pricing`,
  });
  return c.json({ url: session.url });
});

app.post('/api/clips', async (c) => {
  const studio = c.get('studio');
  const { script } = await readBody(c);
  if (typeof script !== 'string' || !script) return c.json({ error: 'script is required' }, 400);
  if (studio.takes < 1) return c.json({ error: 'out of takes' }, 402);
  studio.takes -= 1;
  studio.clips.push(script.slice(0, 60));
  return c.json({ takes: studio.takes }, 201);
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
