const express = require('express');
const jwt = require('jsonwebtoken');
const { Pool } = require('pg');
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY);

const pool = new Pool();
const app = express();
app.use(express.json());

async function signedIn(req, res, next) {
  try {
    const { id } = jwt.verify(req.get('authorization').slice(7), process.env.JWT_SECRET);
    [req.listener] = (await pool.query('select * from listeners where id = $1', [id])).rows;
  } catch {
    return res.status(401).json({ error: 'sign in' });
  }
  next();
}

app.post('/v1/listeners', async (req, res) => {
  const { rows } = await pool.query('insert into listeners (email) values ($1) returning id', [req.body.email]);
  res.json({ accessToken: jwt.sign({ id: rows[0].id }, process.env.JWT_SECRET) });
});

app.get('/v1/feed', signedIn, (req, res) => res.json({ episodes: req.listener.tier === 'gold' ? 40 : 3 }));

app.post('/v1/subscribe', signedIn, async (req, res) => {
  const { paymentMethodId } = req.body;
  const customer = await stripe.customers.create({
    email: req.listener.email,
    payment_method: paymentMethodId,
    invoice_settings: { default_payment_method: paymentMethodId },
  });
  const subscription = await stripe.subscriptions.create({ customer: customer.id, items: [{ price: 'price_gold_monthly' }] });
  await pool.query("update listeners set tier = 'gold' where id = $1", [req.listener.id]);
  res.json({ subscription: subscription.id });
});

app.listen(process.env.PORT);
