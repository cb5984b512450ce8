import { randomUUID } from 'node:crypto'
import fs from 'node:fs'
import Fastify from 'fastify'
import Stripe from 'stripe'

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY)
const FILE = process.env.DATA_FILE ?? './readers.json'
const readers = fs.existsSync(FILE) ? JSON.parse(fs.readFileSync(FILE, 'utf8')) : []
const save = () => fs.writeFileSync(FILE, JSON.stringify(readers, null, 2))

const app = Fastify({ logger: true })
const fail = (statusCode, message) => Object.assign(new Error(message), { statusCode })
const needs = (...required) => ({ schema: { body: { type: 'object', required } } })

function signedIn (req) {
  const reader = readers.find(r => r.key === req.headers['x-reader-key'])
  if (!reader) throw fail(401, 'Unknown reader')
  return reader
}

const profile = r => ({ email: r.email, status: r.status, card: r.card })
const describe = pm => ({ brand: pm.card.brand, last4: pm.card.last4 })

app.post('/readers', needs('email'), async (req, reply) => {
  if (readers.some(r => r.email === req.body.email)) throw fail(409, 'Already registered')
  const customer = await stripe.customers.create({ email: req.body.email })
  const reader = { key: randomUUID(), email: req.body.email, customerId: customer.id, status: 'free', card: null }
  readers.push(reader)
  save()
  return reply.code(201).send({ key: reader.key })
})

app.get('/account', async req => profile(signedIn(req)))

// paymentMethodId comes from Stripe Elements on the subscribe page
app.post('/account/subscription', needs('paymentMethodId'), async req => {
  const reader = signedIn(req)
  if (reader.subscriptionId) throw fail(409, 'Already subscribed')
  const card = await stripe.paymentMethods.attach(req.body.paymentMethodId, { customer: reader.customerId })
  const sub = await stripe.subscriptions.create({
    customer: reader.customerId,
    items: [{ price: process.env.STRIPE_PRICE_ID }],
    default_payment_method: card.id,
    payment_behavior: 'error_if_incomplete'
  })
  Object.assign(reader, { subscriptionId: sub.id, status: sub.status, card: describe(card) })
  save()
  return profile(reader)
})

app.put('/account/card', needs('paymentMethodId'), async req => {
  const reader = signedIn(req)
  const card = await stripe.paymentMethods.attach(req.body.paymentMethodId, { customer: reader.customerId })
  reader.card = describe(card)
  save()
  return profile(reader)
})

// Readers keep what they've paid for until the period is over
app.delete('/account/subscription', async req => {
  const reader = signedIn(req)
  if (!reader.subscriptionId) throw fail(404, 'No subscription')
  await stripe.subscriptions.update(reader.subscriptionId, { cancel_at_period_end: true })
  return { renews: false }
})

app.get('/issues/latest', async req => {
  if (!['active', 'past_due'].includes(signedIn(req).status)) throw fail(402, 'Subscribers only')
  return { title: 'Villages that moved', pages: 24 }
})

app.register(async hooks => {
  hooks.addContentTypeParser('application/json', { parseAs: 'buffer' }, (req, body, done) => done(null, body))
  hooks.post('/hooks/stripe', async req => {
    let event
    try {
      event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET)
    } catch {
      throw fail(400, 'Bad signature')
    }
    if (event.type.startsWith('customer.subscription.')) {
      const reader = readers.find(r => r.subscriptionId === event.data.object.id)
      if (reader) {
        reader.status = (await stripe.subscriptions.retrieve(reader.subscriptionId)).status
        if (reader.status === 'canceled') reader.subscriptionId = null
        save()
      }
    }
    return { ok: true }
  })
})

await app.listen({ port: Number(process.env.PORT ?? 3000) })
