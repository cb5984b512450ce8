import { randomBytes } from 'node:crypto';
import Fastify from 'fastify';
import { migrate, pool } from './db.js';
import { bundles, notifications, paddle } from './paddle.js';
import { queueJob } from './wallet.js';

const app = Fastify({ logger: true });
const body = (properties) => ({ schema: { body: { type: 'object', required: Object.keys(properties), properties } } });
const text = { type: 'string', minLength: 1 };

app.register(notifications);

app.post('/v1/studios', body({ name: text }), async (request, reply) => {
  const { rows } = await pool.query('INSERT INTO studios (name, api_key) VALUES ($1, $2) RETURNING *', [
    request.body.name,
    `cap_${randomBytes(20).toString('hex')}`,
  ]);
  return reply.code(201).send(rows[0]);
});

app.register(async (api) => {
  api.decorateRequest('studio', null);
  api.addHook('onRequest', async (request, reply) => {
    const key = (request.headers.authorization ?? '').replace(/^Bearer /, '');
    const { rows } = await pool.query('SELECT id, name, minutes FROM studios WHERE api_key = $1', [key]);
    if (!rows[0]) return reply.code(401).send({ error: 'unknown API key' });
    request.studio = rows[0];
  });

  api.get('/v1/balance', async ({ studio }) => {
    const { rows } = await pool.query('SELECT delta, reason, reference FROM ledger WHERE studio_id = $1 ORDER BY id', [
      studio.id,
    ]);
    return { ...studio, ledger: rows };
  });

  api.post('/v1/top-ups', body({ bundle: { type: 'string', enum: Object.keys(bundles) } }), async (request, reply) => {
    const txn = await paddle.transactions.create({
      items: [{ priceId: bundles[request.body.bundle].priceId, quantity: 1 }],
      customData: { studio_id: String(request.studio.id) },
    });
    return reply.code(201).send({ transaction_id: txn.id, checkout_url: txn.checkout?.url });
  });

  api.post('/v1/jobs', body({ title: text, seconds: { type: 'integer', minimum: 1, maximum: 86400 } }), async (request, reply) => {
    const job = await queueJob(request.studio.id, request.body.title, request.body.seconds);
    return job ? reply.code(202).send(job) : reply.code(402).send({ error: 'not enough minutes' });
  });
});

await migrate();
await app.listen({ port: Number(process.env.PORT ?? 4000), host: '0.0.0.0' });
