'use strict';

const quotes = require('../lib/quotes');

const publicView = ({ clientName, job, totalCents, status }) => ({ clientName, job, totalCents, status });

module.exports = async function client(app) {
  app.decorateRequest('quote', null);

  app.addHook('preHandler', async (request, reply) => {
    request.quote = quotes.byCode(request.params.code);
    if (!request.quote || request.quote.status === 'draft') {
      return reply.code(404).send({ error: 'Quote not found' });
    }
  });

  app.get('/:code', async (request) => publicView(request.quote));

  app.post('/:code/accept', async (request) => {
    quotes.accept(request.quote.id);
    return publicView(quotes.byId(request.quote.id));
  });
};
