const express = require('express');
const store = require('./store');
const { PASSES, buyPass, receipts } = require('./billing');

const FREE_CHARTS = 2;
const app = express();
app.use(express.json());

function auth(req, res, next) {
  const token = (req.get('authorization') || '').replace('Bearer ', '');
  req.user = store.find((u) => u.token === token);
  if (!req.user) return res.status(401).json({ error: 'sign in first' });
  next();
}

const isPro = (user) => user.proUntil > Date.now();

app.get('/', (req, res) => res.json({ app: 'knitchart', passes: PASSES }));

app.post('/signup', (req, res) => {
  const email = String(req.body?.email || '').trim().toLowerCase();
  if (!email.includes('@')) return res.status(400).json({ error: 'email required' });
  if (store.find((u) => u.email === email)) return res.status(409).json({ error: 'already registered' });
  res.status(201).json({ token: store.create(email).token });
});

app.get('/me', auth, (req, res) => {
  const { email, proUntil, charts } = req.user;
  res.json({ email, pro: isPro(req.user), proUntil, charts });
});

app.post('/charts', auth, (req, res) => {
  if (!isPro(req.user) && req.user.charts.length >= FREE_CHARTS) {
    return res.status(403).json({ error: 'Get a Pro pass to keep more charts' });
  }
  const chart = { title: req.body?.title || 'Untitled', rows: req.body?.rows || [] };
  store.update(req.user.id, { charts: [...req.user.charts, chart] });
  res.status(201).json(chart);
});

app.post('/upgrade', auth, async (req, res) => {
  const { pass, paymentMethod } = req.body || {};
  if (!Object.hasOwn(PASSES, pass) || !paymentMethod) {
    return res.status(400).json({ error: 'pass and paymentMethod required' });
  }
  const result = await buyPass(req.user, pass, paymentMethod);
  res.status(result.error ? 402 : 200).json(result);
});

app.get('/receipts', auth, async (req, res) => res.json(await receipts(req.user)));

app.use((err, req, res, next) => {
  console.error(err);
  res.status(err.status || 500).json({ error: 'something went wrong' });
});

app.listen(process.env.PORT || 3000);
