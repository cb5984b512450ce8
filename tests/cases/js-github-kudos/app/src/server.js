import Fastify from 'fastify'
import { leaderboard } from './board.js'
import github from './github.js'

if (!process.env.GITHUB_WEBHOOK_SECRET) throw new Error('GITHUB_WEBHOOK_SECRET is not set')

const app = Fastify({ logger: true })
app.register(github)
app.get('/leaderboard', async () => leaderboard())

await app.listen({ port: Number(process.env.PORT ?? 3000), host: '0.0.0.0' })
