import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { cors } from 'hono/cors'
import { csrf } from 'hono/csrf'
import { HTTPException } from 'hono/http-exception'
import { clerk, webOrigin } from './clerk.js'
import { session } from './middleware/session.js'
import { trips } from './routes/trips.js'

const app = new Hono()

app.get('/healthz', (c) => c.json({ ok: true }))

app.use('/v1/*', cors({ origin: webOrigin, credentials: true }))
app.use('/v1/*', (c, next) => (c.req.header('authorization') ? next() : csrf({ origin: webOrigin })(c, next)))
app.use('/v1/*', session)

app.get('/v1/me', async (c) => {
  const user = await clerk.users.getUser(c.get('userId'))
  return c.json({
    id: user.id,
    name: user.fullName,
    email: user.primaryEmailAddress?.emailAddress ?? null,
  })
})

app.route('/v1/trips', trips)

app.onError((err, c) => {
  if (err instanceof HTTPException) return c.json({ error: err.message }, err.status)
  console.error(err)
  return c.json({ error: 'something went wrong' }, 500)
})

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) }, ({ port }) => {
  console.log(`fieldbook listening on ${port}`)
})
