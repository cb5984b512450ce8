import express from 'express';
import { PRICES, cancel, handleEvent, setPlan, stripe } from './billing.js';
import { addClinic, getClinic } from './store.js';

const app = express();

app.post('/webhooks/stripe', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'Bad signature' });
  }
  handleEvent(event);
  res.json({ received: true });
});

app.use(express.json());

app.param('id', (req, res, next, id) => {
  req.clinic = getClinic(id);
  if (!req.clinic) return res.status(404).json({ error: 'No such clinic' });
  next();
});

app.post('/clinics', (req, res) => {
  const { name, email } = req.body ?? {};
  if (!name || !email) return res.status(400).json({ error: 'name and email are required' });
  res.status(201).json(addClinic(name, email));
});

app.get('/clinics/:id', (req, res) => res.json(req.clinic));

app.put('/clinics/:id/plan', async (req, res) => {
  const plan = req.body?.plan;
  if (!Object.hasOwn(PRICES, plan)) return res.status(400).json({ error: 'Unknown plan' });
  if (plan !== req.clinic.plan) await setPlan(req.clinic, plan);
  res.json(req.clinic);
});

app.delete('/clinics/:id/plan', async (req, res) => {
  if (req.clinic.subscriptionId) await cancel(req.clinic);
  res.json(req.clinic);
});

app.use((error, req, res, next) => {
  console.error(error);
  res.status(error.expose ? error.status : 500).json({ error: 'Request failed' });
});

app.listen(Number(process.env.PORT ?? 3000));
