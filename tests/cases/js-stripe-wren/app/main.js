import { randomUUID } from 'node:crypto'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { bearerAuth } from 'hono/bearer-auth'
import { orders, persist } from './orders.js'
import { takePayment, giveBack } from './pay.js'

const TRAYS = { lavender: 1450, salvia: 1200, sweetpea: 850 }
const POSTAGE = 495
const app = new Hono()

app.get('/trays', (c) => c.json({ trays: TRAYS, postage: POSTAGE }))

app.post('/orders', async (c) => {
  const { plant, trays, email, paymentMethod } = await c.req.json()
  if (!TRAYS[plant] || !Number.isInteger(trays) || trays < 1 || !paymentMethod) return c.json({ error: 'check your order' }, 400)
  const id = randomUUID()
  const total = TRAYS[plant] * trays + POSTAGE
  const pi = await takePayment(id, total, paymentMethod, email)
  if (pi.status !== 'succeeded') return c.json({ error: 'payment not taken' }, 402)
  orders[id] = { id, plant, trays, email, total, intent: pi.id, deadTrays: 0, refunds: [] }
  persist()
  return c.json(orders[id], 201)
})

app.use('/shed/*', bearerAuth({ token: process.env.SHED_TOKEN }))

app.get('/shed/orders', (c) => c.json(Object.values(orders)))

// grow guarantee: money back per tray. people often claim one now and another a bit later
app.post('/shed/orders/:id/dead', async (c) => {
  const o = orders[c.req.param('id')]
  if (!o) return c.notFound()
  const { trays } = await c.req.json()
  if (!Number.isInteger(trays) || trays < 1 || o.deadTrays + trays > o.trays) return c.json({ error: 'too many trays' }, 400)
  const refund = await giveBack(o, TRAYS[o.plant] * trays)
  o.deadTrays += trays
  o.refunds.push({ id: refund.id, pence: refund.amount })
  persist()
  return c.json(o)
})

app.onError((e, c) => {
  if (e.getResponse) return e.getResponse()
  console.error(e.message)
  return c.json({ error: e.message }, e.type === 'StripeCardError' ? 402 : 502)
})

serve({ fetch: app.fetch, port: +process.env.PORT || 8787 })
