import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import Stripe from 'stripe';

const env = process.env;
const stripe = new Stripe(env.STRIPE_SECRET_KEY);
const site = env.APP_URL ?? 'http://localhost:3000';
// Readers may type a promotion code on Stripe's page for the monthly plan only.
const plans = new Map([
  ['monthly', { price: env.STRIPE_PRICE_MONTHLY, promos: true }],
  ['yearly', { price: env.STRIPE_PRICE_YEARLY, promos: false }],
]);
const readers = new Map();
const app = new Hono();

function sessionOptions(reader, plan, coupon) {
  return {
    mode: 'subscription',
    customer: reader.customer,
    client_reference_id: reader.id,
    line_items: [{ price: plan.price, quantity: 1 }],
    allow_promotion_codes: !coupon && plan.promos,
    discounts: coupon ? [{ coupon }] : undefined,
    success_url: `${site}/readers/${reader.id}`,
    cancel_url: `${site}/plans`,
  };
}

app.get('/health', (c) => c.text('ok'));
app.get('/plans', (c) => c.json([...plans.keys()]));

app.post('/readers', async (c) => {
  const { email } = await c.req.json();
  if (!email) return c.json({ error: 'email required' }, 400);
  const customer = await stripe.customers.create({ email });
  const reader = { id: String(readers.size + 1), email, customer: customer.id, subscription: null };
  readers.set(reader.id, reader);
  return c.json(reader, 201);
});

app.get('/readers/:id', (c) => {
  const reader = readers.get(c.req.param('id'));
  return reader ? c.json(reader) : c.notFound();
});

app.post('/readers/:id/checkout', async (c) => {
  const reader = readers.get(c.req.param('id'));
  if (!reader) return c.notFound();
  if (reader.subscription) return c.json({ error: 'already subscribed' }, 409);
  const body = await c.req.json();
  const plan = plans.get(body.plan);
  if (!plan) return c.json({ error: 'unknown plan' }, 400);
  const session = await stripe.checkout.sessions.create(sessionOptions(reader, plan, body.coupon));
  return c.json({ id: session.id, url: session.url }, 201);
});

app.post('/webhooks/stripe', async (c) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(await c.req.text(), c.req.header('stripe-signature'), env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return c.text('bad signature', 400);
  }
  const object = event.data.object;
  if (event.type === 'checkout.session.completed') {
    const reader = readers.get(object.client_reference_id);
    if (reader) reader.subscription = object.subscription;
  } else if (event.type === 'customer.subscription.deleted') {
    for (const reader of readers.values()) {
      if (reader.subscription === object.id) reader.subscription = null;
    }
  }
  return c.json({ received: true });
});

app.onError((err, c) => {
  console.error(err.message);
  return c.json({ error: 'could not complete the request' }, 500);
});

serve({ fetch: app.fetch, port: Number(env.PORT ?? 3000) });
