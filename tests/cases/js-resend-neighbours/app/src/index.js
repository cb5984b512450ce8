import { randomUUID } from 'node:crypto'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { bearerAuth } from 'hono/bearer-auth'
import { wake } from './postman.js'
import { db } from './store.js'

const app = new Hono()
const filled = (value) => typeof value === 'string' && value.trim() !== ''
const readBody = async (c) => (await c.req.json().catch(() => null)) ?? {}

app.get('/', (c) => c.text('Courtyard notices'))

app.get('/residents/:id/mute', (c) => c.html('<form method="post"><button>Stop emailing me</button></form>'))

app.post('/residents/:id/mute', (c) => {
  const { changes } = db.prepare('UPDATE residents SET muted = 1 WHERE id = ?').run(c.req.param('id'))
  return changes ? c.text('You will get no more notices.') : c.notFound()
})

app.use('/manage/*', bearerAuth({ token: process.env.MANAGER_TOKEN }))

app.post('/manage/residents', async (c) => {
  const { email, name, block } = await readBody(c)
  if (![email, name, block].every(filled) || !email.includes('@')) {
    return c.json({ error: 'email, name and block are required' }, 400)
  }
  const resident = { id: randomUUID(), email: email.trim().toLowerCase(), name, block }
  const { changes } = db
    .prepare('INSERT OR IGNORE INTO residents (id, email, name, block) VALUES (@id, @email, @name, @block)')
    .run(resident)
  return changes ? c.json(resident, 201) : c.json({ error: 'already on the list' }, 409)
})

const publish = db.transaction(({ subject, body, block }) => {
  const id = randomUUID()
  db.prepare('INSERT INTO notices VALUES (?, ?, ?)').run(id, subject, body)
  const audience = db
    .prepare('SELECT id FROM residents WHERE NOT muted AND (@block IS NULL OR block = @block)')
    .all({ block })
  const enqueue = db.prepare('INSERT INTO deliveries (id, notice_id, resident_id) VALUES (?, ?, ?)')
  for (const resident of audience) enqueue.run(randomUUID(), id, resident.id)
  return { id, recipients: audience.length }
})

// Without a block, the notice goes to the whole estate.
app.post('/manage/notices', async (c) => {
  const { subject, body, block = null } = await readBody(c)
  if (![subject, body].every(filled) || (block !== null && !filled(block))) {
    return c.json({ error: 'subject and body are required' }, 400)
  }
  const notice = publish({ subject, body, block })
  wake()
  return c.json(notice, 202)
})

app.get('/manage/notices/:id', (c) => {
  const notice = db.prepare('SELECT * FROM notices WHERE id = ?').get(c.req.param('id'))
  if (!notice) return c.notFound()
  const deliveries = db
    .prepare('SELECT email, status FROM deliveries JOIN residents r ON r.id = resident_id WHERE notice_id = ? ORDER BY email')
    .all(notice.id)
  return c.json({ ...notice, deliveries })
})

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) })
wake()
