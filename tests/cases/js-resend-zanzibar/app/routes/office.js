'use strict';

const { createHash, timingSafeEqual } = require('node:crypto');
const quotes = require('../lib/quotes');
const { quoteLetter, reminderLetter } = require('../lib/letters');
const { deliver } = require('../lib/mailer');

const MAX_REMINDERS = 2;
const digest = (value) => createHash('sha256').update(value).digest();
const httpError = (statusCode, message) => Object.assign(new Error(message), { statusCode });

const newQuote = {
  type: 'object',
  required: ['clientName', 'clientEmail', 'job', 'totalCents'],
  properties: {
    clientName: { type: 'string', minLength: 1 },
    clientEmail: { type: 'string', format: 'email' },
    job: { type: 'string', minLength: 1, maxLength: 120 },
    totalCents: { type: 'integer', minimum: 1 },
  },
};

function load(request) {
  const quote = quotes.byId(request.params.id);
  if (!quote) throw httpError(404, 'Quote not found');
  return quote;
}

module.exports = async function office(app) {
  app.addHook('onRequest', async (request) => {
    const given = digest(request.headers.authorization || '');
    if (!timingSafeEqual(given, digest(`Bearer ${process.env.OFFICE_API_KEY}`))) throw httpError(401, 'Unauthorized');
  });

  app.get('/', async () => ({ quotes: quotes.all() }));

  app.post('/', { schema: { body: newQuote } }, async (request, reply) => {
    reply.code(201);
    return quotes.create(request.body);
  });

  app.get('/:id', async (request) => load(request));

  app.post('/:id/send', async (request) => {
    const quote = load(request);
    if (quote.status !== 'draft') throw httpError(409, 'This quote has already been sent');
    const emailId = await deliver(quoteLetter(quote), `quote/${quote.code}`, request.log);
    quotes.markSent(quote.id, emailId);
    return quotes.byId(quote.id);
  });

  app.post('/:id/remind', async (request) => {
    const quote = load(request);
    if (quote.status !== 'sent') throw httpError(409, 'Only open quotes can be chased');
    if (quote.reminders >= MAX_REMINDERS) throw httpError(409, 'This client has been reminded enough');
    const count = quote.reminders + 1;
    await deliver(reminderLetter(quote), `reminder/${quote.code}/${count}`, request.log);
    quotes.setReminders(quote.id, count);
    return quotes.byId(quote.id);
  });
};
