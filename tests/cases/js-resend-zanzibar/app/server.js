'use strict';

const Fastify = require('fastify');
const { MailError } = require('./lib/mailer');

for (const name of ['OFFICE_API_KEY', 'RESEND_API_KEY', 'MAIL_FROM']) {
  if (!process.env[name]) throw new Error(`${name} is required`);
}

const app = Fastify({ logger: true });

app.setErrorHandler((err, request, reply) => {
  if (err instanceof MailError) {
    request.log.error({ err }, 'email was not sent');
    return reply.code(err.badRecipient ? 422 : 502).send({ error: `The email was not sent: ${err.message}` });
  }
  if (!err.statusCode) request.log.error({ err });
  return reply.code(err.statusCode ?? 500).send({ error: err.statusCode ? err.message : 'Internal error' });
});

app.get('/health', async () => ({ status: 'ok' }));
app.register(require('./routes/office'), { prefix: '/quotes' });
app.register(require('./routes/client'), { prefix: '/q' });

app.listen({ port: Number(process.env.PORT) || 3000, host: '0.0.0.0' }).catch((err) => {
  app.log.error(err);
  process.exit(1);
});
