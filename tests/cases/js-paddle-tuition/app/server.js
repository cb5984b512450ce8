import { randomUUID } from 'node:crypto';
import { serve } from '@hono/node-server';
import { Paddle } from '@paddle/paddle-node-sdk';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';

const paddle = new Paddle(process.env.PADDLE_API_KEY);
const LESSONS = ['Open strings', 'First position', 'Slurs and string crossings', 'Shifting to fourth'];
const pupils = new Map();

function remember(pupil, subscription) {
  const updatedAt = Date.parse(subscription.updatedAt);
  if (updatedAt < pupil.subscriptions.get(subscription.id)?.updatedAt) return;
  const change = subscription.scheduledChange;
  pupil.subscriptions.set(subscription.id, {
    id: subscription.id,
    status: subscription.status,
    upcoming: change ? { action: change.action, at: change.effectiveAt } : null,
    updatedAt,
  });
}

const currentOf = (pupil) => [...pupil.subscriptions.values()].find((sub) => sub.status !== 'canceled');
const enrolled = (pupil) => ['active', 'trialing', 'past_due'].includes(currentOf(pupil)?.status);

function view(pupil) {
  const current = currentOf(pupil);
  return { id: pupil.id, email: pupil.email, enrolled: enrolled(pupil), status: current?.status ?? 'none', upcoming: current?.upcoming ?? null };
}

function load(c) {
  const pupil = pupils.get(c.req.param('id'));
  if (!pupil) throw new HTTPException(404, { message: 'no such pupil' });
  return pupil;
}

function subscriptionOf(pupil) {
  const current = currentOf(pupil);
  if (!current) throw new HTTPException(409, { message: 'no subscription' });
  return current;
}

const app = new Hono();

app.onError((err, c) => {
  if (err instanceof HTTPException) return c.json({ error: err.message }, err.status);
  console.error(err);
  return c.json({ error: 'something went wrong' }, 500);
});

app.post('/paddle/webhook', async (c) => {
  const event = await paddle.webhooks
    .unmarshal(await c.req.text(), process.env.PADDLE_WEBHOOK_SECRET, c.req.header('paddle-signature') ?? '')
    .catch(() => null);
  if (!event) return c.json({ error: 'bad signature' }, 400);
  if (event.eventType.startsWith('subscription.')) {
    const pupil = pupils.get(event.data.customData?.pupil);
    if (pupil) remember(pupil, event.data);
  }
  return c.json({ received: true });
});

app.post('/pupils', async (c) => {
  const body = await c.req.json().catch(() => null);
  if (typeof body?.email !== 'string') return c.json({ error: 'email is required' }, 400);
  const pupil = { id: randomUUID(), email: body.email, subscriptions: new Map() };
  pupils.set(pupil.id, pupil);
  return c.json(view(pupil), 201);
});

app.get('/pupils/:id', (c) => c.json(view(load(c))));

app.get('/pupils/:id/lessons', (c) => c.json({ lessons: enrolled(load(c)) ? LESSONS : LESSONS.slice(0, 1) }));

app.post('/pupils/:id/enrol', async (c) => {
  const pupil = load(c);
  if (currentOf(pupil)) return c.json({ error: 'already subscribed' }, 409);
  const transaction = await paddle.transactions.create({
    items: [{ priceId: process.env.PADDLE_PRICE_ID, quantity: 1 }],
    customData: { pupil: pupil.id },
  });
  return c.json({ transactionId: transaction.id });
});

app.post('/pupils/:id/break', async (c) => {
  const pupil = load(c);
  const { id, status, upcoming } = subscriptionOf(pupil);
  if (status !== 'active' || upcoming) return c.json({ error: 'a break cannot be booked now' }, 409);
  remember(pupil, await paddle.subscriptions.pause(id, { effectiveFrom: 'next_billing_period' }));
  return c.json(view(pupil));
});

app.post('/pupils/:id/return', async (c) => {
  const pupil = load(c);
  const { id, status } = subscriptionOf(pupil);
  if (status !== 'paused') return c.json({ error: 'you are not on a break' }, 409);
  remember(pupil, await paddle.subscriptions.resume(id, { effectiveFrom: 'immediately' }));
  return c.json(view(pupil));
});

app.post('/pupils/:id/cancel', async (c) => {
  const pupil = load(c);
  const { id, status, upcoming } = subscriptionOf(pupil);
  if (upcoming?.action === 'cancel') return c.json(view(pupil));
  const effectiveFrom = status === 'paused' ? 'immediately' : 'next_billing_period';
  remember(pupil, await paddle.subscriptions.cancel(id, { effectiveFrom }));
  return c.json(view(pupil));
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
