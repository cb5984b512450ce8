import { db, loadJob } from './db.js'
import { chargeCard, refund } from './cards.js'

const body = (properties) => ({
  schema: { body: { type: 'object', required: Object.keys(properties), properties } }
})
const text = { type: 'string', minLength: 1 }
const dollars = { type: 'number', minimum: 1 }

const view = (job) => ({
  id: job.id,
  bike: job.bike,
  status: job.status,
  quote: (job.quote_cents / 100).toFixed(2),
  paid: (job.paid_cents / 100).toFixed(2),
  due: (job.due_cents / 100).toFixed(2)
})

async function take (job, cents, paymentMethod, label) {
  try {
    const intent = await chargeCard(job, cents, paymentMethod, label)
    if (intent.status !== 'succeeded') return 'the card was not approved'
    db.prepare('insert into payments (intent_id, job_id, cents) values (?, ?, ?)').run(intent.id, job.id, intent.amount)
    return null
  } catch (err) {
    return err.message
  }
}

export default async function jobs (app) {
  app.decorateRequest('job', null)
  app.addHook('preHandler', async (req, reply) => {
    if (req.headers['x-staff-key'] !== process.env.STAFF_KEY) return reply.code(401).send({ error: 'staff only' })
    if (!req.params.id) return
    req.job = loadJob(req.params.id)
    if (!req.job) return reply.code(404).send({ error: 'no such job' })
    if (req.method === 'POST' && req.job.status !== 'open') return reply.code(409).send({ error: 'job is closed' })
  })

  app.post('/jobs', body({ email: text, bike: text, quote: dollars }), async (req, reply) => {
    const { email, bike, quote } = req.body
    const row = db.prepare('insert into jobs (email, bike, quote_cents) values (?, ?, ?)')
      .run(email, bike, Number(quote.toFixed(2).replace('.', '')))
    return reply.code(201).send(view(loadJob(row.lastInsertRowid)))
  })

  app.get('/jobs/:id', async (req) => view(req.job))

  app.post('/jobs/:id/deposit', body({ amount: dollars, paymentMethod: text }), async (req, reply) => {
    const cents = req.body.amount * 100
    if (cents > req.job.due_cents) return reply.code(400).send({ error: 'that is more than what is owed' })
    const problem = await take(req.job, cents, req.body.paymentMethod, 'Deposit')
    if (problem) return reply.code(402).send({ error: `Could not take payment: ${problem}` })
    return view(loadJob(req.job.id))
  })

  app.post('/jobs/:id/collect', body({ paymentMethod: text }), async (req, reply) => {
    if (req.job.due_cents > 0) {
      const problem = await take(req.job, req.job.due_cents, req.body.paymentMethod, 'Balance')
      if (problem) return reply.code(402).send({ error: `Could not take payment: ${problem}` })
    }
    db.prepare("update jobs set status = 'collected' where id = ?").run(req.job.id)
    return view(loadJob(req.job.id))
  })

  app.post('/jobs/:id/cancel', async (req) => {
    for (const payment of req.job.payments) {
      await refund(payment.intent_id)
      db.prepare('update payments set refunded = 1 where intent_id = ?').run(payment.intent_id)
    }
    db.prepare("update jobs set status = 'cancelled' where id = ?").run(req.job.id)
    return view(loadJob(req.job.id))
  })
}
