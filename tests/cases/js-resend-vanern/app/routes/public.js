'use strict';

const db = require('../lib/db');
const { resend } = require('../lib/mailer');

module.exports = async function publicRoutes(fastify) {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'string' }, (req, body, done) => done(null, body));

  fastify.get('/unsubscribe/:token', async (req, reply) =>
    reply.type('text/html').send('<form method="post"><button>Stop the bulletin</button></form>')
  );

  fastify.post('/unsubscribe/:token', async (req, reply) => {
    const { changes } = db.prepare("UPDATE member SET state = 'unsubscribed' WHERE token = ?").run(req.params.token);
    return changes ? 'You are unsubscribed.' : reply.code(404).send('Unknown link.');
  });

  fastify.post('/hooks/resend', async (req, reply) => {
    let event;
    try {
      event = resend.webhooks.verify({
        payload: req.body,
        headers: {
          id: req.headers['svix-id'],
          timestamp: req.headers['svix-timestamp'],
          signature: req.headers['svix-signature'],
        },
        webhookSecret: process.env.RESEND_WEBHOOK_SECRET,
      });
    } catch {
      return reply.code(400).send({ error: 'invalid signature' });
    }

    const delivery = db.prepare('SELECT * FROM delivery WHERE email_id = ?').get(event.data.email_id ?? '');
    if (!delivery) return { ok: true };
    const setState = db.prepare('UPDATE member SET state = ? WHERE id = ?');
    if (event.type === 'email.bounced') {
      db.prepare("UPDATE delivery SET status = 'bounced' WHERE email_id = ?").run(delivery.email_id);
      if (event.data.bounce?.type === 'Permanent') setState.run('bounced', delivery.member_id);
    } else if (event.type === 'email.complained') {
      setState.run('unsubscribed', delivery.member_id);
    }
    return { ok: true };
  });
};
