import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { issueSerial, paddle, serialsFor } from './serials.js'

const app = new Hono().basePath('/store')

app.post('/orders', async (c) => {
  const { email } = await c.req.json()
  if (!email?.includes('@')) return c.json({ error: 'email is required' }, 400)
  const txn = await paddle.transactions.create({
    items: [{ priceId: process.env.PADDLE_SYNTH_PRICE_ID, quantity: 1 }],
    customData: { email },
  })
  return c.json({ order: txn.id, checkout: txn.checkout?.url }, 201)
})

app.get('/serials', (c) => c.json(serialsFor(c.req.query('email'))))

app.post('/paddle', async (c) => {
  let event
  try {
    event = await paddle.webhooks.unmarshal(await c.req.text(), process.env.PADDLE_WEBHOOK_SECRET, c.req.header('paddle-signature') ?? '')
  } catch {
    return c.text('invalid signature', 400)
  }
  if (event.eventType === 'transaction.completed') await issueSerial(event.data)
  return c.text('ok')
})

app.onError((err, c) => {
  console.error(err)
  return c.json({ error: 'Please try again' }, 500)
})

serve({ fetch: app.fetch, port: Number(process.env.PORT || 3000) })
