import { createHmac, timingSafeEqual } from 'node:crypto'
import { award } from './board.js'

function matches (signature, body) {
  const digest = createHmac('sha256', process.env.GITHUB_WEBHOOK_SECRET).update(body).digest('hex')
  const expected = Buffer.from(`sha256=${digest}`)
  const given = Buffer.from(signature)
  return given.length === expected.length && timingSafeEqual(given, expected)
}

export default async function github (app) {
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_req, body, done) => done(null, body))

  app.addHook('preHandler', async (request, reply) => {
    const signature = request.headers['x-hub-signature-256']
    if (signature && !matches(signature, request.body)) {
      return reply.code(401).send({ error: 'bad signature' })
    }
  })

  app.post('/github', async (request, reply) => {
    const payload = JSON.parse(request.body)
    if (request.headers['x-github-event'] === 'pull_request' && payload.action === 'closed' && payload.pull_request.merged) {
      award(payload.pull_request)
    }
    return reply.code(202).send({ ok: true })
  })
}
