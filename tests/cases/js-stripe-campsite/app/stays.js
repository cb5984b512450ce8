const { randomInt } = require('crypto')
const router = require('express').Router()
const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY)
const db = require('./database')

router.use((req, res, next) => (req.session.camperId ? next() : res.status(401).json({ error: 'Sign in first' })))

router.get('/', (req, res) => {
  res.json(db.prepare('SELECT id, nights, status, gate_code FROM stays WHERE camper_id = ?').all(req.session.camperId))
})

router.post('/', async (req, res) => {
  const nights = Number(req.body?.nights)
  if (!Number.isInteger(nights) || nights < 1) return res.status(400).json({ error: 'nights is required' })
  const here = `${req.protocol}://${req.get('host')}/stays`
  const session = await stripe.checkout.sessions.create({
    mode: 'payment',
    line_items: [{ quantity: nights, price_data: { currency: 'eur', unit_amount: 2800, product_data: { name: 'Tent pitch' } } }],
    success_url: here,
    cancel_url: here
  })
  db.prepare('INSERT INTO stays (camper_id, nights, checkout) VALUES (?, ?, ?)').run(req.session.camperId, nights, session.id)
  res.json({ pay: session.url })
})

function confirmStay (session) {
  if (!session.payment_status) return
  db.prepare("UPDATE stays SET status = 'confirmed', gate_code = ? WHERE checkout = ? AND status = 'held'")
    .run(String(randomInt(100000, 999999)), session.id)
}

function webhook (req, res) {
  let event
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET)
  } catch (err) {
    return res.status(400).send(err.message)
  }
  if (/^checkout\.session\.(completed|async_payment_succeeded)$/.test(event.type)) confirmStay(event.data.object)
  res.end()
}

module.exports = { router, webhook }
