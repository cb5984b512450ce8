import { randomUUID } from 'node:crypto';
import express from 'express';
import { chargeWalk, createCustomer, saveCard } from './payments.js';

const RATES = new Map([[30, 1800], [60, 3000]]);
const EXTRA_DOG = 600;
const owners = new Map();
const walks = new Map();

const app = express();
app.use(express.json());

const present = ({ id, minutes, dogs, cents, status, payment }) => ({ id, minutes, dogs, cents, status, payment });

for (const [name, table] of [['owner', owners], ['walk', walks]]) {
  app.param(name, (req, res, next, id) => {
    req[name] = table.get(id);
    if (!req[name]) return res.status(404).json({ error: `no such ${name}` });
    next();
  });
}

app.get('/rates', (req, res) => res.json({ walks: Object.fromEntries(RATES), extraDog: EXTRA_DOG }));

app.post('/owners', async (req, res) => {
  const { name, email, paymentMethod } = req.body ?? {};
  if (!name || !email || !paymentMethod) {
    return res.status(400).json({ error: 'name, email and paymentMethod are required' });
  }
  const customer = await createCustomer(name, email);
  const owner = { id: randomUUID(), name, email, customer, card: await saveCard(customer, paymentMethod) };
  owners.set(owner.id, owner);
  res.status(201).json({ id: owner.id });
});

app.put('/owners/:owner/card', async (req, res) => {
  if (!req.body?.paymentMethod) return res.status(400).json({ error: 'paymentMethod is required' });
  req.owner.card = await saveCard(req.owner.customer, req.body.paymentMethod);
  res.status(204).end();
});

app.get('/owners/:owner/walks', (req, res) => {
  res.json([...walks.values()].filter((walk) => walk.ownerId === req.owner.id).map(present));
});

app.post('/owners/:owner/walks', (req, res) => {
  const { minutes, dogs = 1 } = req.body ?? {};
  if (!RATES.has(minutes) || ![1, 2, 3].includes(dogs)) {
    return res.status(400).json({ error: 'walks are 30 or 60 minutes, for up to 3 dogs' });
  }
  const cents = RATES.get(minutes) + (dogs - 1) * EXTRA_DOG;
  const walk = { id: randomUUID(), ownerId: req.owner.id, minutes, dogs, cents, status: 'booked', payment: null };
  walks.set(walk.id, walk);
  res.status(201).json(present(walk));
});

app.post('/walks/:walk/finish', async (req, res) => {
  const { walk } = req;
  if (walk.status === 'paid') return res.json(present(walk));
  if (walk.status === 'charging') return res.status(409).json({ error: 'payment in progress' });
  walk.status = 'charging';
  try {
    const intent = await chargeWalk(walk, owners.get(walk.ownerId));
    walk.payment = intent.id;
    walk.status = intent.status === 'succeeded' ? 'paid' : 'owing';
  } catch (err) {
    walk.status = 'owing';
    throw err;
  }
  res.status(walk.status === 'paid' ? 200 : 402).json(present(walk));
});

app.use((err, req, res, next) => {
  if (err.type === 'StripeCardError') return res.status(402).json({ error: err.message });
  console.error(err);
  res.status(err.type?.startsWith('Stripe') ? 502 : (err.status ?? 500)).json({ error: 'please try again' });
});

app.listen(process.env.PORT ?? 3000);
