import Fastify from 'fastify';
import { canSeeStats, cancel, handleEvent, paddle, startCheckout } from './billing.js';
import { addSite, countView, getSite } from './store.js';

const app = Fastify({ logger: true });
const view = (site) => ({ id: site.id, domain: site.domain, status: site.status, cancelsAt: site.cancelsAt });

function load(req) {
  const site = getSite(req.params.id);
  if (!site) throw Object.assign(new Error('No such site'), { statusCode: 404 });
  return site;
}

app.post('/sites', async (req, reply) => {
  if (!req.body?.domain) return reply.code(400).send({ error: 'domain is required' });
  return reply.code(201).send(view(addSite(req.body.domain)));
});

app.get('/sites/:id', async (req) => view(load(req)));

app.post('/sites/:id/views', async (req, reply) => {
  countView(load(req), req.body?.path ?? '/');
  return reply.code(202).send({ ok: true });
});

app.get('/sites/:id/stats', async (req, reply) => {
  const site = load(req);
  if (!canSeeStats(site)) return reply.code(402).send({ error: 'Subscribe to see your stats' });
  return { pages: Object.fromEntries(site.views) };
});

app.post('/sites/:id/checkout', async (req) => ({ transactionId: (await startCheckout(load(req))).id }));

app.post('/sites/:id/cancel', async (req, reply) => {
  const site = load(req);
  if (!site.subscriptionId) return reply.code(409).send({ error: 'Not subscribed' });
  await cancel(site);
  return view(site);
});

app.register(async (hooks) => {
  hooks.addContentTypeParser('application/json', { parseAs: 'string' }, (req, body, done) => done(null, body));
  hooks.post('/webhooks/paddle', async (req, reply) => {
    let event;
    try {
      event = await paddle.webhooks.unmarshal(req.body, process.env.PADDLE_WEBHOOK_SECRET, req.headers['paddle-signature']);
    } catch {
      return reply.code(400).send({ error: 'Bad signature' });
    }
    if (event) handleEvent(event);
    return { ok: true };
  });
});

await app.listen({ port: Number(process.env.PORT ?? 3000) });
