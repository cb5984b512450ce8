const crypto = require('crypto');
const fs = require('fs');
const express = require('express');
const { pool, stripe } = require('./deps');

const app = express();
app.post('/webhook', express.raw({ type: 'application/json' }), require('./webhook'));
app.use(express.json());

const bearer = (req) => (req.headers.authorization || '').replace('Bearer ', '');
async function auth(req, res, next) {
  req.me = (await pool.query('SELECT * FROM subscribers WHERE token = $1', [bearer(req)])).rows[0];
  req.me ? next() : res.sendStatus(401);
}
function roastery(req, res, next) {
  bearer(req) && bearer(req) === process.env.ROASTERY_TOKEN ? next() : res.sendStatus(403);
}

app.post('/signup', async (req, res) => {
  const { email, address } = req.body || {};
  if (!email || !address) return res.status(400).json({ error: 'email + address' });
  const { rows } = await pool.query(
    'INSERT INTO subscribers (email, address, token) VALUES ($1,$2,$3) ON CONFLICT DO NOTHING RETURNING id, token',
    [email, address, crypto.randomBytes(20).toString('hex')]
  );
  rows[0] ? res.status(201).json(rows[0]) : res.status(409).json({ error: 'already signed up' });
});

// people can hold several subs (home + office), each is a bag a month
app.post('/subscribe', auth, async (req, res) => {
  let customer = req.me.stripe_customer;
  if (!customer) {
    customer = (await stripe.customers.create({ email: req.me.email })).id;
    await pool.query('UPDATE subscribers SET stripe_customer = $1 WHERE id = $2', [customer, req.me.id]);
  }
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer,
    payment_method_types: ['card'],
    line_items: [{ price: process.env.STRIPE_PRICE_ID, quantity: 1 }],
    success_url: `${process.env.APP_URL}/thanks`,
  });
  res.json({ url: session.url });
});

app.get('/thanks', (req, res) => res.send('Thanks! We roast on Mondays.'));
app.get('/me', auth, (req, res) => res.json({ email: req.me.email, address: req.me.address }));

app.put('/address', auth, async (req, res) => {
  if (!req.body?.address) return res.status(400).json({ error: 'address' });
  await pool.query('UPDATE subscribers SET address = $1 WHERE id = $2', [req.body.address, req.me.id]);
  res.json({ ok: true });
});

app.get('/shipments', auth, async (req, res) => {
  res.json((await pool.query('SELECT id, tracking, created_at FROM shipments WHERE subscriber_id = $1 ORDER BY id', [req.me.id])).rows);
});

app.get('/roastery/queue', roastery, async (req, res) => {
  const q = 'SELECT s.id, u.email, u.address FROM shipments s JOIN subscribers u ON u.id = s.subscriber_id WHERE tracking IS NULL ORDER BY s.id';
  res.json((await pool.query(q)).rows);
});

app.post('/roastery/shipments/:id', roastery, async (req, res) => {
  const r = await pool.query('UPDATE shipments SET tracking = $1 WHERE id = $2', [req.body?.tracking || 'by hand', Number(req.params.id) || 0]);
  res.sendStatus(r.rowCount ? 204 : 404);
});

pool.query(fs.readFileSync(__dirname + '/schema.sql', 'utf8')).then(() => app.listen(process.env.PORT || 3000));
