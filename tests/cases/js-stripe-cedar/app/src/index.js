import Fastify from 'fastify'
import jobs from './jobs.js'

if (!process.env.STAFF_KEY) throw new Error('STAFF_KEY is not set')

const app = Fastify({ logger: true })

app.get('/health', async () => ({ ok: true }))
app.register(jobs)

await app.listen({ port: Number(process.env.PORT ?? 3000), host: process.env.HOST ?? '127.0.0.1' })
