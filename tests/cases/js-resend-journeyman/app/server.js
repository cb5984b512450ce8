const { randomBytes } = require('node:crypto');
const fastify = require('fastify')({ logger: true });
const outbox = require('./outbox');

const { db } = outbox;
const APP_URL = process.env.APP_URL || 'http://localhost:3000';

db.exec(`CREATE TABLE IF NOT EXISTS invites (
  id INTEGER PRIMARY KEY, email TEXT UNIQUE, code TEXT, accepted INTEGER DEFAULT 0, mail_id INTEGER)`);

function present(invite) {
  const mail = outbox.find(invite.mail_id);
  return { id: invite.id, email: invite.email, accepted: !!invite.accepted, mail: mail.status, error: mail.last_error };
}

fastify.register(async (admin) => {
  admin.addHook('onRequest', async (req, reply) => {
    if (req.headers.authorization !== `Bearer ${process.env.ADMIN_TOKEN}`) return reply.code(401).send({ error: 'unauthorized' });
  });

  const body = { type: 'object', required: ['email'], properties: { email: { type: 'string', format: 'email' } } };
  admin.post('/invites', { schema: { body } }, async (req, reply) => {
    const { email } = req.body;
    const lookup = db.prepare('SELECT * FROM invites WHERE email = ?');
    if (lookup.get(email)) return reply.code(409).send({ error: 'already invited' });
    const code = randomBytes(12).toString('hex');
    const mailId = outbox.enqueue(email, 'Would you mentor an apprentice?', `Say yes here: ${APP_URL}/join/${code}`);
    db.prepare('INSERT INTO invites (email, code, mail_id) VALUES (?, ?, ?)').run(email, code, mailId);
    await outbox.deliver(mailId);
    return reply.code(201).send(present(lookup.get(email)));
  });

  admin.get('/invites', async () => db.prepare('SELECT * FROM invites').all().map(present));

  // cron calls this every five minutes
  admin.post('/outbox/flush', async () => ({ tried: await outbox.flush() }));
}, { prefix: '/admin' });

fastify.get('/join/:code', async (req, reply) => {
  const { changes } = db.prepare('UPDATE invites SET accepted = 1 WHERE code = ?').run(req.params.code);
  return changes ? { welcome: true } : reply.code(404).send({ error: 'unknown invitation' });
});

fastify.listen({ port: Number(process.env.PORT) || 3000 });
