import { randomUUID } from 'node:crypto';
import express from 'express';
import Stripe from 'stripe';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;
const HOLD_SECONDS = 60 * 60;
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const cellos = new Map(
  [
    ['mirecourt', 'Mirecourt workshop, 1910', 840000],
    ['markneukirchen', 'Markneukirchen, 1925', 560000],
    ['cremona', 'Cremona, 2008', 1450000],
    ['bubenreuth', 'Bubenreuth 7/8, 1974', 320000],
    ['reghin', 'Reghin 3/4, 2015', 145000],
    ['luby', 'Luby, 1962', 210000],
  ].map(([id, name, cents]) => [id, { id, name, cents, status: 'available', buyerId: null }]),
);
const buyers = new Map();
const orders = new Map();

function release(cello) {
  cello.status = 'available';
  cello.buyerId = null;
}

function settle(event) {
  const session = event.data.object;
  const order = orders.get(session.id);
  if (order?.status !== 'open') return;
  const cello = cellos.get(order.celloId);
  if (event.type === 'checkout.session.completed' && session.payment_status === 'paid') {
    order.status = 'paid';
    cello.status = 'sold';
  }
}

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  settle(event);
  res.json({ received: true });
});

app.use(express.json());

function signedIn(req, res, next) {
  req.buyer = buyers.get(req.get('authorization')?.replace(/^Bearer /, ''));
  if (!req.buyer) return res.status(401).json({ error: 'sign in first' });
  next();
}

app.post('/signup', (req, res) => {
  const email = String(req.body?.email ?? '').trim().toLowerCase();
  if (!email.includes('@')) return res.status(400).json({ error: 'a valid email is required' });
  if ([...buyers.values()].some((other) => other.email === email)) return res.status(409).json({ error: 'that email is taken' });
  const token = randomUUID();
  buyers.set(token, { id: randomUUID(), email });
  res.status(201).json({ email, token });
});

app.get('/me', signedIn, (req, res) => {
  res.json({ email: req.buyer.email, orders: [...orders.values()].filter((order) => order.buyerId === req.buyer.id) });
});

app.get('/cellos', (req, res) => {
  res.json([...cellos.values()].map(({ id, name, cents, status }) => ({ id, name, cents, status })));
});

app.post('/cellos/:id/checkout', signedIn, async (req, res) => {
  const cello = cellos.get(req.params.id);
  if (!cello) return res.status(404).json({ error: 'no such cello' });
  if (cello.status !== 'available') return res.status(409).json({ error: `this cello is ${cello.status}` });
  cello.status = 'reserved';
  cello.buyerId = req.buyer.id;
  let session;
  try {
    session = await stripe.checkout.sessions.create({
      mode: 'payment',
      customer_email: req.buyer.email,
      payment_method_types: ['card'],
      line_items: [{ quantity: 1, price_data: { currency: 'eur', unit_amount: cello.cents, product_data: { name: cello.name } } }],
      expires_at: Math.floor(Date.now() / 1000) + HOLD_SECONDS,
      success_url: `${APP_URL}/thanks`,
      cancel_url: `${APP_URL}/cellos`,
    });
  } catch {
    release(cello);
    return res.status(502).json({ error: 'payments are unavailable, try again' });
  }
  orders.set(session.id, { id: session.id, buyerId: req.buyer.id, celloId: cello.id, status: 'open' });
  res.status(201).json({ id: session.id, url: session.url });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
