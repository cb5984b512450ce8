import { randomUUID } from 'node:crypto'
import Koa from 'koa'
import Router from '@koa/router'
import bodyParser from 'koa-bodyparser'
import { KINDS, checkoutFor, webhook } from './payments.js'
import { load, update } from './store.js'

const app = new Koa()
const router = new Router()

async function bailiff (ctx, next) {
  ctx.assert(process.env.BAILIFF_KEY && ctx.get('x-bailiff-key') === process.env.BAILIFF_KEY, 401)
  await next()
}

router.post('/webhooks/stripe', webhook)

router.post('/permits', async ctx => {
  const { name, email, kind } = ctx.request.body
  ctx.assert(name && email && Object.hasOwn(KINDS, kind), 422, 'name, email and kind (day or season)')
  const permit = { id: randomUUID(), name, email, kind, status: 'unpaid', number: null }
  const session = await checkoutFor(permit)
  update(db => db.permits.push(permit))
  ctx.status = 201
  ctx.body = { id: permit.id, url: session.url }
})

router.get('/permits/:id', ctx => {
  ctx.body = load().permits.find(p => p.id === ctx.params.id) ?? ctx.throw(404)
})

router.post('/permits/:id/catches', ctx => {
  const permit = load().permits.find(p => p.id === ctx.params.id)
  ctx.assert(permit?.status === 'issued', 403, 'no valid permit')
  const { species, lbs } = ctx.request.body
  ctx.assert(species && lbs > 0, 422, 'species and lbs')
  update(db => db.catches.push({ angler: permit.name, species, lbs: Number(lbs) }))
  ctx.status = 201
})

router.get('/leaderboard', ctx => {
  ctx.body = load().catches.sort((a, b) => b.lbs - a.lbs).slice(0, 10)
})

router.get('/bailiff/permits', bailiff, ctx => {
  ctx.body = load().permits
})

router.post('/bailiff/permits/:id/revoke', bailiff, ctx => {
  ctx.body = update(db => {
    const permit = db.permits.find(p => p.id === ctx.params.id) ?? ctx.throw(404)
    permit.status = 'revoked'
    return permit
  })
})

app.use(bodyParser())
app.use(router.routes())
app.listen(process.env.PORT || 3000)
