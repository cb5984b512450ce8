import Fastify from 'fastify';
import { Resend } from 'resend';

const resend = new Resend(process.env.RESEND_API_KEY);
const server = Fastify();

server.post('/contact', async ({ body: { name, email, message } }, reply) => {
  if (!name || !email || !message) return reply.code(400).send({ error: 'Fill in every field' });
  try {
    await resend.emails.send({ from: 'site@example.com', to: process.env.OWNER_EMAIL, replyTo: email, subject: `From ${name}`, text: message });
  } catch {
    return reply.code(502).send({ error: 'Could not send' });
  }
  return { thanks: true };
});

server.listen({ port: process.env.PORT ?? 3000 });
