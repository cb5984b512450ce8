import express from 'express';
import { PIECES, priceBasket } from './catalog.js';
import * as orders from './orders.js';
import { openCheckout, stripe, webhook } from './payments.js';

const app = express();
app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), webhook);
app.use(express.json());

app.get('/pieces', (req, res) => {
  res.json([...PIECES].map(([sku, piece]) => ({ sku, ...piece })));
});

app.post('/orders', async (req, res) => {
  const { email, items } = req.body ?? {};
  const basket = priceBasket(items);
  if (typeof email !== 'string' || !email.includes('@') || !basket) {
    return res.status(400).json({ error: 'email and items [{sku, quantity}] are required' });
  }
  const id = orders.create(email, basket);
  const session = await openCheckout(id, email, basket);
  res.status(201).json({ id, total: basket.total, checkoutUrl: session.url });
});

app.get('/orders/:id', (req, res) => {
  const order = orders.find(req.params.id);
  if (!order) return res.status(404).json({ error: 'no such order' });
  res.json(orders.present(order));
});

const studio = express.Router();

studio.use((req, res, next) => {
  const token = process.env.STUDIO_TOKEN;
  if (!token || req.get('authorization') !== `Bearer ${token}`) return res.status(401).json({ error: 'studio only' });
  next();
});

studio.get('/queue', (req, res) => res.json(orders.toMake().map(orders.present)));

studio.post('/orders/:id/ship', (req, res) => {
  if (!orders.markShipped(req.params.id, String(req.body?.tracking ?? ''))) {
    return res.status(409).json({ error: 'only paid orders can be shipped' });
  }
  res.json(orders.present(orders.find(req.params.id)));
});

studio.post('/orders/:id/refund', async (req, res) => {
  const order = orders.find(req.params.id);
  if (!order?.payment_intent) return res.status(404).json({ error: 'no paid order with that id' });
  const left = order.total - order.refunded;
  const amount = req.body?.amount ?? left;
  if (!Number.isInteger(amount) || amount < 1 || amount > left) {
    return res.status(400).json({ error: `amount must be between 1 and ${left}` });
  }
  const refund = await stripe.refunds.create(
    { payment_intent: order.payment_intent, amount },
    { idempotencyKey: `refund-${order.id}-${order.refunded}-${amount}` },
  );
  res.status(202).json({ refund: refund.id, amount });
});

app.use('/studio', studio);

app.use((err, req, res, next) => {
  console.error(err);
  if (err.type?.startsWith('Stripe')) return res.status(502).json({ error: 'payment provider error' });
  res.status(err.status ?? 500).json({ error: 'request failed' });
});

app.listen(process.env.PORT ?? 3000);
