import Fastify from 'fastify';
import Stripe from 'stripe';
import { db } from './db.js';
import { POSTAGE, applyEvent, getOrder, release, reserve } from './orders.js';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const shopUrl = process.env.SHOP_URL ?? 'http://localhost:3000';
const app = Fastify({ logger: true });

const line = (name, amount, quantity) => ({
  quantity,
  price_data: { currency: 'gbp', unit_amount: amount, product_data: { name } },
});
const present = ({ payment_intent, ...order }) => order;

app.get('/pieces', async () => db.prepare('SELECT * FROM pieces ORDER BY price').all());

const orderBody = {
  type: 'object',
  required: ['email', 'sku'],
  properties: {
    email: { type: 'string', format: 'email' },
    sku: { type: 'string' },
    quantity: { type: 'integer', minimum: 1, maximum: 8, default: 1 },
  },
};

app.post('/orders', { schema: { body: orderBody } }, async (req, reply) => {
  const { email, sku, quantity } = req.body;
  const piece = db.prepare('SELECT * FROM pieces WHERE sku = ?').get(sku);
  if (!piece) return reply.code(404).send({ error: 'no such piece' });
  const order = reserve(email, piece, quantity);
  if (!order) return reply.code(409).send({ error: 'not enough in stock' });
  try {
    const session = await stripe.checkout.sessions.create({
      mode: 'payment',
      payment_method_types: ['card'],
      customer_email: email,
      client_reference_id: order.id,
      payment_intent_data: { metadata: { order_id: order.id } },
      line_items: [line(piece.name, piece.price, quantity), line('Postage', POSTAGE, 1)],
      success_url: `${shopUrl}/orders/${order.id}`,
      cancel_url: `${shopUrl}/pieces`,
    });
    return reply.code(201).send({ ...present(order), checkoutUrl: session.url });
  } catch (err) {
    req.log.error(err);
    release(order, 'expired');
    return reply.code(502).send({ error: 'could not start the payment' });
  }
});

app.get('/orders/:id', async (req, reply) => {
  const order = getOrder(req.params.id);
  return order ? present(order) : reply.code(404).send({ error: 'no such order' });
});

// Refunds are made in the Stripe dashboard; the studio only packs and ships here.
app.register(async (studio) => {
  studio.addHook('onRequest', async (req, reply) => {
    const token = process.env.STUDIO_TOKEN;
    if (!token || req.headers.authorization !== `Bearer ${token}`) {
      return reply.code(401).send({ error: 'studio only' });
    }
  });
  studio.get('/packing-list', async () =>
    db.prepare("SELECT * FROM orders WHERE status = 'paid' ORDER BY rowid").all().map(present));
  studio.post('/orders/:id/ship', async (req, reply) => {
    const done = db.prepare("UPDATE orders SET status = 'shipped' WHERE id = ? AND status = 'paid'").run(req.params.id);
    return done.changes ? present(getOrder(req.params.id)) : reply.code(409).send({ error: 'not ready to ship' });
  });
}, { prefix: '/studio' });

app.register(async (hooks) => {
  hooks.addContentTypeParser('application/json', { parseAs: 'buffer' }, (req, body, done) => done(null, body));
  hooks.post('/webhooks/stripe', async (req, reply) => {
    let event;
    try {
      event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
    } catch {
      return reply.code(400).send({ error: 'bad signature' });
    }
    applyEvent(event);
    return { received: true };
  });
});

await app.listen({ port: Number(process.env.PORT ?? 3000), host: '0.0.0.0' });
