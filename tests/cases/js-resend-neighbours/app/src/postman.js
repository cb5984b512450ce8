import { Resend } from 'resend'
import { db } from './store.js'

const resend = new Resend(process.env.RESEND_API_KEY)
const siteUrl = process.env.SITE_URL ?? 'http://localhost:3000'

const nextDelivery = db.prepare(`
  SELECT d.id, d.resident_id, r.email, r.name, n.subject, n.body
  FROM deliveries d
  JOIN residents r ON r.id = d.resident_id
  JOIN notices n ON n.id = d.notice_id
  WHERE d.status = 'queued'
  ORDER BY d.rowid LIMIT 1
`)
const finish = db.prepare('UPDATE deliveries SET status = ?, email_id = ?, error = ? WHERE id = ?')

function compose(delivery) {
  return {
    from: process.env.MAIL_FROM,
    to: delivery.email,
    subject: delivery.subject,
    text: [
      `Dear ${delivery.name},`,
      delivery.body,
      `To stop these emails: ${siteUrl}/residents/${delivery.resident_id}/mute`,
    ].join('\n\n'),
  }
}

const send = (delivery) => resend.emails.send(compose(delivery), { idempotencyKey: delivery.id })

async function deliver(delivery) {
  const { data, error } = await send(delivery)
  if (error) {
    console.error(`could not email ${delivery.email}: ${error.message}`)
    finish.run('failed', null, error.name, delivery.id)
    return
  }
  finish.run('sent', data.id, null, delivery.id)
}

let working = false

export async function wake() {
  if (working) return
  working = true
  try {
    for (let delivery; (delivery = nextDelivery.get()); ) await deliver(delivery)
  } catch (err) {
    console.error('the mail round stopped', err)
  } finally {
    working = false
  }
}
