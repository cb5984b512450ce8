import express from 'express';
import { Resend } from 'resend';
import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const resend = new Resend(process.env.RESEND_API_KEY);
const confirmed = new Set();
const app = express();

app.post('/entries', express.json(), async (req, res) => {
  const intent = await stripe.paymentIntents.create({ amount: 500, currency: 'usd', receipt_email: req.body.email });
  res.json({ clientSecret: intent.client_secret });
});

app.post('/stripe', express.text({ type: 'application/json' }), async (req, res) => {
  const event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  const intent = event.data.object;
  if (event.type !== 'payment_intent.succeeded' || confirmed.has(intent.id)) return res.end();
  const mail = { from: 'raffle@example.com', to: intent.receipt_email, subject: 'You are in', text: 'Good luck.' };
  const { error } = await resend.emails.send(mail);
  if (error) return res.sendStatus(503);
  confirmed.add(intent.id);
  res.end();
});

app.listen(process.env.PORT);
