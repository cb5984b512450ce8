const crypto = require('crypto')
const Koa = require('koa')
const Router = require('@koa/router')
const { bodyParser } = require('@koa/bodyparser')
const { db, setup } = require('./db')
const sms = require('./sms')

const sessions = new Set()
const note = (job, line) => db('history').insert({ job_id: job.id, line })
const load = (id) => db('jobs').where({ id }).first()

const front = new Router()
front.post('/login', (ctx) => {
  ctx.assert(String(ctx.request.body.pin) === process.env.WORKSHOP_PIN, 401)
  const token = crypto.randomUUID()
  sessions.add(token)
  ctx.body = { token }
})

const jobs = new Router()
jobs.use((ctx, next) => (sessions.has(ctx.get('authorization').replace('Bearer ', '')) ? next() : ctx.throw(401)))
jobs.param('id', async (id, ctx, next) => {
  ctx.state.job = await load(id)
  ctx.assert(ctx.state.job, 404)
  return next()
})

jobs.get('/jobs', async (ctx) => {
  ctx.body = await db('jobs').orderBy('id')
})

jobs.post('/jobs', async (ctx) => {
  const { customer, phone, bike, quote } = ctx.request.body
  ctx.assert(customer && phone && bike && Number.isInteger(quote), 400, 'customer, phone, bike and quote (cents)')
  const [id] = await db('jobs').insert({ customer, phone, bike, quote, tag: `T${crypto.randomInt(1000, 9999)}` })
  ctx.status = 201
  ctx.body = await load(id)
})

jobs.get('/jobs/:id', async (ctx) => {
  ctx.body = { ...ctx.state.job, history: await db('history').where({ job_id: ctx.state.job.id }).pluck('line') }
})

jobs.post('/jobs/:id/parts', async (ctx) => {
  const { name, cents } = ctx.request.body
  ctx.assert(name && Number.isInteger(cents) && cents > 0, 400, 'name and cents')
  await db('jobs').where({ id: ctx.state.job.id }).increment('parts', cents)
  await note(ctx.state.job, `fitted ${name}`)
  ctx.body = await load(ctx.state.job.id)
})

jobs.post('/jobs/:id/ready', async (ctx) => {
  const { job } = ctx.state
  ctx.assert(!job.notified, 409, 'already notified')
  const total = ((job.quote + job.parts) / 100).toFixed(2)
  await sms.text(job.phone, `Your ${job.bike} is ready. Tag ${job.tag}, $${total} to pay.`)
  await db('jobs').where({ id: job.id }).update({ notified: 1 })
  await note(job, 'customer notified')
  ctx.body = await load(job.id)
})

jobs.post('/jobs/:id/chase', async (ctx) => {
  const { job } = ctx.state
  ctx.assert(job.notified, 409, 'not ready yet')
  await sms.text(job.phone, `Your ${job.bike} is still with us. We're open until 6.`)
  await db('jobs').where({ id: job.id }).increment('reminders', 1)
  ctx.body = await load(job.id)
})

const app = new Koa()
app.use(bodyParser()).use(front.routes()).use(jobs.routes())
setup().then(() => app.listen(process.env.PORT || 3000))
