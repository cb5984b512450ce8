import { randomUUID } from 'node:crypto';
import Fastify from 'fastify';
import { Resend } from 'resend';

const resend = new Resend(process.env.RESEND_API_KEY);
const APP_URL = process.env.APP_URL ?? 'http://localhost:3000';
const FROM = process.env.MAIL_FROM ?? 'choirs@example.com';
const choirs = new Map();
const invitationsByCode = new Map();
const app = Fastify({ logger: true });

const body = (properties) => ({ schema: { body: { type: 'object', required: Object.keys(properties), properties } } });
const EMAIL = { type: 'string', format: 'email' };
const NAME = { type: 'string', minLength: 1, maxLength: 80 };
const present = ({ id, email, status }) => ({ id, email, status });
const refuse = (statusCode, message) => Object.assign(new Error(message), { statusCode });

function choirOf(request) {
  const choir = choirs.get(request.headers.authorization?.replace('Bearer ', ''));
  if (!choir) throw refuse(401, 'sign in first');
  return choir;
}

async function deliver(choir, invitation) {
  invitation.status = 'sending';
  try {
    await resend.emails.send({
      from: FROM,
      to: invitation.email,
      replyTo: choir.email,
      subject: `Come and sing with ${choir.name}`,
      text: `You are invited to join ${choir.name}. Accept here: ${APP_URL}/join/${invitation.code}`,
    });
    invitation.status = 'sent';
  } catch (err) {
    app.log.error({ err, invitation: invitation.id }, 'invitation was not sent');
    invitation.status = 'failed';
  }
}

app.post('/choirs', body({ name: NAME, email: EMAIL }), async (request, reply) => {
  const token = randomUUID();
  choirs.set(token, { name: request.body.name, email: request.body.email, invitations: [], singers: [] });
  return reply.code(201).send({ token });
});

app.get('/choir', async (request) => {
  const { name, singers, invitations } = choirOf(request);
  return { name, singers, invitations: invitations.map(present) };
});

app.post('/choir/invitations', body({ email: EMAIL }), async (request, reply) => {
  const choir = choirOf(request);
  const email = request.body.email.toLowerCase();
  if (choir.invitations.some((invitation) => invitation.email === email)) throw refuse(409, 'already invited');
  const invitation = { id: randomUUID(), code: randomUUID(), email };
  choir.invitations.push(invitation);
  invitationsByCode.set(invitation.code, { choir, invitation });
  await deliver(choir, invitation);
  return reply.code(201).send(present(invitation));
});

app.post('/choir/invitations/:id/retry', async (request) => {
  const choir = choirOf(request);
  const invitation = choir.invitations.find(({ id }) => id === request.params.id);
  if (!invitation) throw refuse(404, 'no such invitation');
  if (invitation.status !== 'failed') throw refuse(409, 'only a failed invitation can be sent again');
  await deliver(choir, invitation);
  return present(invitation);
});

app.get('/join/:code', async (request) => {
  const found = invitationsByCode.get(request.params.code);
  if (!found) throw refuse(404, 'this link is not valid');
  const { choir, invitation } = found;
  if (invitation.status !== 'accepted') choir.singers.push(invitation.email);
  invitation.status = 'accepted';
  return { joined: choir.name };
});

await app.listen({ port: Number(process.env.PORT ?? 3000), host: '0.0.0.0' });
