import { Hono } from 'hono'
import twilio from 'twilio'
import { deliveries, followers, pantries } from './data.js'

export const sms = new Hono()

sms.use(async (c, next) => {
  const form = await c.req.parseBody()
  const signature = c.req.header('x-twilio-signature') ?? ''
  const url = process.env.PUBLIC_URL + c.req.path
  if (!twilio.validateRequest(process.env.TWILIO_AUTH_TOKEN, signature, url, form)) {
    return c.text('invalid signature', 403)
  }
  c.set('form', form)
  await next()
})

function answer(from, text) {
  if (/^\s*(stop|unsubscribe|quit)\s*$/i.test(text)) {
    followers.delete(from)
    return null
  }
  const zip = text.match(/\b\d{5}\b/)?.[0]
  if (!zip) return 'Text your 5-digit ZIP to find a food pantry, or ALERTS and your ZIP for updates.'
  if (/alerts/i.test(text)) {
    followers.set(from, zip)
    return `You will get pantry updates for ${zip}. Reply STOP to end them.`
  }
  const near = pantries.filter((p) => p.zip === zip)
  if (!near.length) return `We don't know of a pantry in ${zip} yet. Call 211 for help.`
  return near.map((p) => `${p.name}, ${p.address} (${p.hours})`).join('\n')
}

sms.post('/inbound', (c) => {
  const { From, Body = '' } = c.get('form')
  const twiml = new twilio.twiml.MessagingResponse()
  const reply = answer(From, Body)
  if (reply) twiml.message(reply)
  return c.body(twiml.toString(), 200, { 'content-type': 'text/xml' })
})

sms.post('/status', (c) => {
  const { MessageSid, MessageStatus, To } = c.get('form')
  const settled = ['delivered', 'undelivered', 'failed'].includes(deliveries.get(MessageSid)?.status)
  if (!settled) deliveries.set(MessageSid, { to: To, status: MessageStatus })
  return c.body(null, 204)
})
