import { randomUUID } from 'node:crypto';
import { Paddle } from '@paddle/paddle-node-sdk';
import { Hono } from 'hono';
import { HARBOURS, highWaters } from './tides.js';

const paddle = new Paddle(process.env.PADDLE_API_KEY, { environment: process.env.PADDLE_ENVIRONMENT ?? 'sandbox' });
const PAYING = new Set(['active', 'trialing', 'past_due']);
const FREE_DAYS = 2;

const sailors = new Map(); // by token
const subscriptions = new Map(); // by Paddle id

function subscriptionOf(sailor) {
  return [...subscriptions.values()].find((s) => s.sailorId === sailor.id && PAYING.has(s.status));
}

function record(subscription, occurredAt) {
  const known = subscriptions.get(subscription.id);
  if (known && known.occurredAt > occurredAt) return;
  const cancelling = subscription.scheduledChange?.action === 'cancel';
  subscriptions.set(subscription.id, {
    id: subscription.id,
    sailorId: subscription.customData?.sailorId ?? known?.sailorId,
    status: cancelling ? 'canceled' : subscription.status,
    endsAt: cancelling ? subscription.scheduledChange.effectiveAt : null,
    occurredAt,
  });
}

async function auth(c, next) {
  const sailor = sailors.get(c.req.header('authorization')?.replace('Bearer ', ''));
  if (!sailor) return c.json({ error: 'sign in first' }, 401);
  c.set('sailor', sailor);
  await next();
}

export const app = new Hono();

app.post('/sailors', async (c) => {
  const { email } = await c.req.json().catch(() => ({}));
  if (typeof email !== 'string' || !email.includes('@')) return c.json({ error: 'email is required' }, 400);
  const sailor = { id: randomUUID(), email, token: randomUUID() };
  sailors.set(sailor.token, sailor);
  return c.json(sailor, 201);
});

app.get('/me', auth, (c) => {
  const current = subscriptionOf(c.get('sailor'));
  return c.json({ email: c.get('sailor').email, pro: Boolean(current), endsAt: current?.endsAt ?? null });
});

app.get('/tides/:harbour', auth, (c) => {
  const harbour = c.req.param('harbour');
  const days = Number(c.req.query('days') ?? FREE_DAYS);
  if (!HARBOURS.has(harbour)) return c.json({ error: 'unknown harbour' }, 404);
  if (!Number.isInteger(days) || days < 1 || days > 28) return c.json({ error: 'days must be 1 to 28' }, 400);
  if (days > FREE_DAYS && !subscriptionOf(c.get('sailor'))) return c.json({ error: 'longer tables need Pro' }, 402);
  return c.json({ harbour, highWater: highWaters(harbour, days) });
});

app.post('/billing/checkout', auth, async (c) => {
  if (subscriptionOf(c.get('sailor'))) return c.json({ error: 'you already have Pro' }, 409);
  const transaction = await paddle.transactions.create({
    items: [{ priceId: process.env.PADDLE_PRICE_PRO, quantity: 1 }],
    customData: { sailorId: c.get('sailor').id },
  });
  return c.json({ transactionId: transaction.id });
});

app.post('/billing/cancel', auth, async (c) => {
  const current = subscriptionOf(c.get('sailor'));
  if (!current || current.endsAt) return c.json({ error: 'nothing to cancel' }, 409);
  const updated = await paddle.subscriptions.cancel(current.id, { effectiveFrom: 'next_billing_period' });
  subscriptions.set(current.id, { ...current, status: 'canceled', endsAt: updated.scheduledChange?.effectiveAt ?? null });
  return c.json({ endsAt: subscriptions.get(current.id).endsAt });
});

app.post('/paddle/webhook', async (c) => {
  let event;
  try {
    event = await paddle.webhooks.unmarshal(await c.req.text(), process.env.PADDLE_WEBHOOK_SECRET, c.req.header('paddle-signature') ?? '');
  } catch {
    return c.json({ error: 'bad notification' }, 400);
  }
  if (event?.eventType.startsWith('subscription.')) record(event.data, Date.parse(event.occurredAt));
  return c.json({ ok: true });
});

app.onError((err, c) => {
  console.error(err);
  return c.json({ error: 'please try again' }, 500);
});
