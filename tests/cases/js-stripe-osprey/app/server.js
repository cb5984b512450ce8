import { randomBytes } from 'node:crypto';
import Fastify from 'fastify';
import Database from 'libsql';
import Stripe from 'stripe';

const { STRIPE_SECRET_KEY, STRIPE_WEBHOOK_SECRET, STRIPE_PRICE_PRO, APP_URL = 'http://localhost:3000' } = process.env;
const stripe = new Stripe(STRIPE_SECRET_KEY);
const FREE_ROUTES = 3;

const db = new Database(process.env.DATABASE_PATH ?? 'routes.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS users (
    id INTEGER PRIMARY KEY, email TEXT, token TEXT UNIQUE, customerId TEXT,
    subscriptionId TEXT, status TEXT, renews INTEGER DEFAULT 0, periodEnd INTEGER
  );
  CREATE TABLE IF NOT EXISTS routes (id INTEGER PRIMARY KEY, userId INTEGER, name TEXT, km REAL);
`);

const isPro = (user) => ['active', 'trialing'].includes(user.status);
const routesOf = (user) => db.prepare('SELECT id, name, km FROM routes WHERE userId = ?').all(user.id);

function saveSubscription(sub) {
  const user = db.prepare('SELECT * FROM users WHERE customerId = ?').get(sub.customer);
  if (!user) return;
  // News of an earlier subscription mustn't overwrite the current one.
  if (user.subscriptionId && user.subscriptionId !== sub.id && sub.status === 'canceled') return;
  const renews = sub.status !== 'canceled' && !sub.cancel_at_period_end;
  db.prepare('UPDATE users SET subscriptionId = ?, status = ?, renews = ?, periodEnd = ? WHERE id = ?')
    .run(sub.id, sub.status, renews ? 1 : 0, sub.items.data[0].current_period_end, user.id);
}

const app = Fastify({ logger: true });
app.decorateRequest('user', null);

const signedIn = {
  async preHandler(request, reply) {
    const token = (request.headers.authorization ?? '').replace('Bearer ', '');
    request.user = db.prepare('SELECT * FROM users WHERE token = ?').get(token);
    if (!request.user) return reply.code(401).send({ error: 'sign in first' });
  },
};

app.post('/signup', async (request, reply) => {
  const email = request.body?.email;
  if (!email) return reply.code(400).send({ error: 'email is required' });
  const customer = await stripe.customers.create({ email });
  const token = randomBytes(24).toString('hex');
  db.prepare('INSERT INTO users (email, token, customerId) VALUES (?, ?, ?)').run(email, token, customer.id);
  return reply.code(201).send({ token });
});

app.get('/me', signedIn, async ({ user }) => ({
  email: user.email,
  plan: isPro(user) ? 'pro' : 'free',
  renews: Boolean(user.renews),
  paidUntil: user.periodEnd ? new Date(user.periodEnd * 1000).toISOString() : null,
}));

app.post('/routes', signedIn, async ({ user, body }, reply) => {
  if (!body?.name || !(body.km > 0)) return reply.code(400).send({ error: 'name and km are required' });
  if (!isPro(user) && routesOf(user).length >= FREE_ROUTES) {
    return reply.code(402).send({ error: 'upgrade to save more routes' });
  }
  db.prepare('INSERT INTO routes (userId, name, km) VALUES (?, ?, ?)').run(user.id, body.name, body.km);
  return reply.code(201).send({ name: body.name, km: body.km });
});

app.get('/routes', signedIn, async ({ user }) => routesOf(user));

app.get('/routes/export', signedIn, async ({ user }, reply) => {
  if (!isPro(user)) return reply.code(402).send({ error: 'export is a Pro feature' });
  return reply.type('text/csv').send(['name,km', ...routesOf(user).map((r) => `${JSON.stringify(r.name)},${r.km}`)].join('\n'));
});

app.post('/billing/checkout', signedIn, async ({ user }, reply) => {
  if (isPro(user)) return reply.code(409).send({ error: 'already on Pro' });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: user.customerId,
    line_items: [{ price: STRIPE_PRICE_PRO, quantity: 1 }],
    success_url: `${APP_URL}/me`,
  });
  return { url: session.url };
});

app.post('/billing/cancel', signedIn, async ({ user }, reply) => {
  if (!user.renews) return reply.code(409).send({ error: 'nothing to cancel' });
  const subscription = await stripe.subscriptions.cancel(user.subscriptionId);
  saveSubscription(subscription);
  return { message: "You won't be billed again." };
});

app.register(async (hooks) => {
  hooks.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  hooks.post('/stripe/events', async (request, reply) => {
    let event;
    try {
      event = stripe.webhooks.constructEvent(request.body, request.headers['stripe-signature'], STRIPE_WEBHOOK_SECRET);
    } catch {
      return reply.code(400).send({ error: 'bad signature' });
    }
    if (event.type.startsWith('customer.subscription.')) {
      saveSubscription(await stripe.subscriptions.retrieve(event.data.object.id));
    }
    return { received: true };
  });
});

await app.listen({ port: Number(process.env.PORT ?? 3000) });
