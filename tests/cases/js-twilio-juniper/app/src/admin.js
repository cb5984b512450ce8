import { Hono } from 'hono'
import { basicAuth } from 'hono/basic-auth'
import twilio from 'twilio'
import { deliveries, followers, pantries } from './data.js'

const client = twilio(process.env.TWILIO_ACCOUNT_SID, process.env.TWILIO_AUTH_TOKEN)

export const admin = new Hono()

admin.use(basicAuth({ username: 'admin', password: process.env.ADMIN_PASSWORD }))

const input = (c) => (c.req.header('content-type')?.includes('json') ? c.req.json() : c.req.parseBody())

admin.post('/pantries', async (c) => {
  const { zip, name, address, hours } = await input(c)
  if (!/^\d{5}$/.test(zip) || !name || !address || !hours) return c.json({ error: 'all fields are required' }, 400)
  pantries.push({ zip: String(zip), name, address, hours })
  return c.json({ ok: true }, 201)
})

admin.post('/alerts', async (c) => {
  const { zip, message } = await input(c)
  if (!zip || !message) return c.json({ error: 'zip and message are required' }, 400)
  const phones = [...followers].filter(([, z]) => z === String(zip)).map(([phone]) => phone)
  let sent = 0
  for (const to of phones) {
    try {
      const { sid, status } = await client.messages.create({
        to,
        from: process.env.TWILIO_NUMBER,
        body: message,
        statusCallback: `${process.env.PUBLIC_URL}/sms/status`,
      })
      if (!deliveries.has(sid)) deliveries.set(sid, { to, status })
      sent++
    } catch (err) {
      console.error(`alert to ${to} failed: ${err.message}`)
    }
  }
  return c.json({ sent, failed: phones.length - sent })
})

admin.get('/deliveries', (c) => c.json([...deliveries.values()]))
