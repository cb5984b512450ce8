import { randomUUID } from 'node:crypto';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const TIERS = new Map([
  ['supporter', { price: process.env.STRIPE_PRICE_SUPPORTER, perks: ['name in the README'] }],
  ['priority', { price: process.env.STRIPE_PRICE_PRIORITY, perks: ['name in the README', 'answers within a day'] }],
]);
const ENDED = ['canceled', 'incomplete_expired'];

const sponsors = new Map();
const sponsorships = new Map(); // "<sponsor id>/<tier>" -> sponsorship

const present = ({ tier, state, subscriptionId }) => ({ tier, state, subscriptionId });

function sponsorOf(c) {
  const sponsor = sponsors.get(c.req.param('id'));
  if (!sponsor) throw new HTTPException(404, { message: 'no such sponsor' });
  return sponsor;
}

const app = new Hono();

app.get('/tiers', (c) => c.json([...TIERS].map(([name, { perks }]) => ({ name, perks }))));

app.post('/sponsors', async (c) => {
  const { email, paymentMethod } = await c.req.json();
  if (!email || !paymentMethod) return c.json({ error: 'email and paymentMethod are required' }, 400);
  const customer = await stripe.customers.create({ email });
  const card = await stripe.paymentMethods.attach(paymentMethod, { customer: customer.id });
  const sponsor = { id: randomUUID(), email, customerId: customer.id, cardId: card.id };
  sponsors.set(sponsor.id, sponsor);
  return c.json({ id: sponsor.id, email }, 201);
});

app.get('/sponsors/:id', (c) => {
  const sponsor = sponsorOf(c);
  const own = [...sponsorships.values()].filter((s) => s.sponsorId === sponsor.id);
  const perks = own.filter((s) => s.state === 'active').flatMap((s) => TIERS.get(s.tier).perks);
  return c.json({ email: sponsor.email, sponsorships: own.map(present), perks: [...new Set(perks)] });
});

app.post('/sponsors/:id/sponsorships', async (c) => {
  const sponsor = sponsorOf(c);
  const { tier } = await c.req.json();
  if (!TIERS.has(tier)) return c.json({ error: 'unknown tier' }, 400);

  const key = `${sponsor.id}/${tier}`;
  const existing = sponsorships.get(key);
  if (existing?.state === 'active') return c.json({ error: 'already sponsoring' }, 409);
  if (existing) {
    existing.state = 'active';
    return c.json(present(existing));
  }

  const subscription = await stripe.subscriptions.create({
    customer: sponsor.customerId,
    items: [{ price: TIERS.get(tier).price }],
    default_payment_method: sponsor.cardId,
    payment_behavior: 'error_if_incomplete',
    metadata: { sponsor_id: sponsor.id, tier },
  });
  const sponsorship = { sponsorId: sponsor.id, tier, state: 'active', subscriptionId: subscription.id };
  sponsorships.set(key, sponsorship);
  return c.json(present(sponsorship), 201);
});

app.delete('/sponsors/:id/sponsorships/:tier', async (c) => {
  const sponsorship = sponsorships.get(`${sponsorOf(c).id}/${c.req.param('tier')}`);
  if (sponsorship?.state !== 'active') return c.json({ error: 'nothing to cancel' }, 404);
  await stripe.subscriptions.cancel(sponsorship.subscriptionId);
  sponsorship.state = 'cancelled';
  return c.json(present(sponsorship));
});

app.post('/hooks/stripe', async (c) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(await c.req.text(), c.req.header('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return c.json({ error: 'bad signature' }, 400);
  }
  const subscription = event.data.object;
  if (event.type.startsWith('customer.subscription.') && ENDED.includes(subscription.status)) {
    const sponsorship = [...sponsorships.values()].find((s) => s.subscriptionId === subscription.id);
    if (sponsorship) sponsorship.state = 'cancelled';
  }
  return c.json({ received: true });
});

app.onError((err, c) => {
  if (err instanceof HTTPException) return c.json({ error: err.message }, err.status);
  if (err.type === 'StripeCardError') return c.json({ error: err.message }, 402);
  console.error(err);
  return c.json({ error: 'something went wrong' }, 500);
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
