import Fastify from 'fastify';
import { CLASSES } from './models/classes.js';
import { Students } from './models/students.js';
import * as membership from './services/membership.js';

const server = Fastify({ logger: true });

const fail = (statusCode, message) => Object.assign(new Error(message), { statusCode });
const present = (s) => ({ email: s.email, membership: s.membership, canWatch: membership.canWatch(s) });

function student(request) {
  const found = Students.byToken(request.headers.authorization?.split(' ')[1] ?? '');
  if (!found) throw fail(401, 'Please log in');
  return found;
}

function member(request) {
  const found = student(request);
  if (!found.subscriptionId) throw fail(409, 'You have no membership');
  return found;
}

server.post('/students', async (request, reply) => {
  const email = request.body?.email;
  if (typeof email !== 'string' || !email.includes('@')) throw fail(400, 'An email address is required');
  const created = Students.create(email.toLowerCase());
  if (!created) throw fail(409, 'That address is taken');
  reply.code(201);
  return { id: created.id, token: created.token };
});

server.get('/membership', async (request) => present(student(request)));

server.post('/membership', async (request) => {
  let me = student(request);
  if (me.customerId) me = await membership.refresh(me.customerId);
  if (me.subscriptionId) throw fail(409, 'You are already a member');
  return { url: await membership.checkoutUrl(me) };
});

server.post('/membership/pause', async (request) => present(await membership.takeBreak(member(request))));
server.post('/membership/resume', async (request) => present(await membership.endBreak(member(request))));
server.post('/membership/cancel', async (request) => present(await membership.leave(member(request))));

server.get('/classes', async () => CLASSES);

server.get('/classes/:slug/stream', async (request) => {
  const me = student(request);
  const lesson = CLASSES.find((c) => c.slug === request.params.slug);
  if (!lesson) throw fail(404, 'No such class');
  if (!lesson.free && !membership.canWatch(me)) {
    throw fail(402, me.membership === 'paused' ? 'Your membership is on a break' : 'This class is for members');
  }
  return { title: lesson.title, playlist: `/media/${lesson.slug}/index.m3u8` };
});

server.register(async (scope) => {
  scope.addContentTypeParser('application/json', { parseAs: 'buffer' }, (request, body, done) => done(null, body));

  scope.post('/webhooks/stripe', async (request) => {
    let event;
    try {
      const signature = request.headers['stripe-signature'];
      event = membership.stripe.webhooks.constructEvent(request.body, signature, process.env.STRIPE_WEBHOOK_SECRET);
    } catch {
      throw fail(400, 'Signature check failed');
    }
    const { customer } = event.data.object;
    if (customer && (event.type === 'checkout.session.completed' || event.type.startsWith('customer.subscription.'))) {
      await membership.refresh(customer);
    }
    return { received: true };
  });
});

await server.listen({ host: '0.0.0.0', port: Number(process.env.PORT || 3000) });
