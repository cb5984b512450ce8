'use strict';

const fastify = require('fastify')({ logger: true });

fastify.get('/ping', async () => ({ pong: true }));
fastify.register(require('./routes/public'));
fastify.register(require('./routes/secretary'));

fastify.listen({ port: Number(process.env.PORT || 3000), host: '0.0.0.0' }).catch((err) => {
  fastify.log.error(err);
  process.exit(1);
});
