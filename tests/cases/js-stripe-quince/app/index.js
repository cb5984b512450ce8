require('dotenv').config();
const express = require('express');
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY);
const { db, audit } = require('./lib/db');
const cards = require('./lib/cards');

const AMOUNTS = [2500, 5000, 10000];
const app = express();

app.post('/hooks/stripe', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch (err) {
    return res.status(400).send(err.message);
  }
  audit('stripe', event.type);
  const session = event.data.object;
  if (event.type === 'checkout.session.completed' && session.payment_status === 'paid') {
    const order = db.prepare('SELECT * FROM orders WHERE session_id = ?').get(session.id);
    if (order) cards.issue(order);
  }
  res.sendStatus(200);
});

app.use(express.json());

app.get('/hours', (req, res) => res.json({ weekdays: '9-5', saturday: '8-2', sunday: 'closed' }));

app.post('/gift-cards/checkout', async (req, res, next) => {
  const { amount, buyerEmail, recipientName } = req.body;
  if (!AMOUNTS.includes(amount) || !buyerEmail) return res.status(400).json({ error: 'Need buyerEmail and amount', amounts: AMOUNTS });
  try {
    const session = await stripe.checkout.sessions.create({
      mode: 'payment',
      payment_method_types: ['card'],
      customer_email: buyerEmail,
      line_items: [{ quantity: 1, price_data: { currency: 'usd', unit_amount: amount, product_data: { name: 'Quince Hill gift card' } } }],
      success_url: `${process.env.SITE_URL}/thanks?session_id={CHECKOUT_SESSION_ID}`,
      cancel_url: process.env.SITE_URL,
    });
    db.prepare('INSERT INTO orders (session_id, buyer_email, recipient, amount) VALUES (?, ?, ?, ?)').run(session.id, buyerEmail, recipientName || null, amount);
    res.json({ url: session.url });
  } catch (err) {
    next(err);
  }
});

app.get('/thanks', (req, res) => {
  const order = db.prepare('SELECT * FROM orders WHERE session_id = ?').get(String(req.query.session_id));
  if (!order) return res.sendStatus(404);
  res.json({ state: order.state, for: order.recipient, cards: db.prepare('SELECT code, balance FROM cards WHERE order_id = ?').all(order.id) });
});

const staff = express.Router();
staff.use((req, res, next) => (process.env.STAFF_KEY && req.get('x-staff-key') === process.env.STAFF_KEY ? next() : res.sendStatus(401)));
staff.get('/cards', (req, res) => res.json(db.prepare('SELECT * FROM cards ORDER BY id').all()));
staff.post('/cards/:code/redeem', (req, res) => {
  const card = cards.find(req.params.code);
  if (!card) return res.sendStatus(404);
  const { amount } = req.body;
  if (!Number.isInteger(amount) || amount <= 0) return res.status(400).json({ error: 'amount in cents please' });
  if (!cards.redeem(card.code, amount)) return res.status(409).json({ error: 'Not enough left on this card' });
  res.json(cards.find(card.code));
});
app.use('/staff', staff);

app.listen(process.env.PORT || 3000, () => console.log('shop is open'));
