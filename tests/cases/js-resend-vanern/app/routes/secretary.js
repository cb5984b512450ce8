'use strict';

const { randomUUID } = require('node:crypto');
const db = require('../lib/db');
const { sendBulletin } = require('../lib/mailer');

const sending = new Set();
const text = { type: 'string', minLength: 1 };
const object = (properties) => ({ type: 'object', required: Object.keys(properties), properties });
const findBulletin = (id) => db.prepare('SELECT * FROM bulletin WHERE id = ?').get(id);

function report(bulletin) {
  const recipients = db
    .prepare(
      `SELECT m.email, d.status, d.reason FROM delivery d JOIN member m ON m.id = d.member_id
       WHERE d.bulletin_id = ? ORDER BY m.id`
    )
    .all(bulletin.id);
  const failed = recipients.filter((r) => r.status === 'failed').length;
  return { id: bulletin.id, subject: bulletin.subject, sent: recipients.length - failed, failed, recipients };
}

module.exports = async function secretary(fastify) {
  fastify.addHook('onRequest', async (req, reply) => {
    const token = process.env.SECRETARY_TOKEN;
    if (!token || req.headers.authorization !== `Bearer ${token}`) {
      return reply.code(401).send({ error: 'unauthorized' });
    }
  });

  fastify.get('/members', async () => db.prepare('SELECT id, name, email, state FROM member ORDER BY name').all());

  fastify.post(
    '/members/import',
    { schema: { body: object({ members: { type: 'array', items: object({ name: text, email: { type: 'string' } }) } }) } },
    async (req) => {
      const insert = db.prepare('INSERT OR IGNORE INTO member (name, email, token) VALUES (?, ?, ?)');
      let added = 0;
      for (const row of req.body.members) {
        const email = row.email.trim().toLowerCase();
        if (email.includes('@')) added += insert.run(row.name.trim(), email, randomUUID()).changes;
      }
      return { added, skipped: req.body.members.length - added };
    }
  );

  fastify.post('/bulletins', { schema: { body: object({ subject: text, text }) } }, async (req, reply) => {
    const bulletin = db
      .prepare('INSERT INTO bulletin (subject, text) VALUES (?, ?) RETURNING *')
      .get(req.body.subject, req.body.text);
    return reply.code(201).send(bulletin);
  });

  fastify.get('/bulletins/:id', async (req, reply) => {
    const bulletin = findBulletin(req.params.id);
    return bulletin ? report(bulletin) : reply.code(404).send({ error: 'not found' });
  });

  fastify.post('/bulletins/:id/send', async (req, reply) => {
    const bulletin = findBulletin(req.params.id);
    if (!bulletin) return reply.code(404).send({ error: 'not found' });
    if (sending.has(bulletin.id)) return reply.code(409).send({ error: 'already sending' });
    sending.add(bulletin.id);
    try {
      await sendBulletin(bulletin);
    } finally {
      sending.delete(bulletin.id);
    }
    return report(bulletin);
  });
};
