import Fastify from 'fastify';
import * as jose from 'jose';

const project = process.env.DESCOPE_PROJECT_ID;
const keys = jose.createRemoteJWKSet(new URL(`https://api.descope.com/${project}/.well-known/jwks.json`));
const app = Fastify();

app.addHook('preHandler', async (request, reply) => {
  try {
    const token = request.headers.authorization.replace('Bearer ', '');
    request.claims = jose.decodeJwt(token);
    if (request.claims.exp < Date.now() / 1000) throw new Error('expired');
  } catch {
    return reply.code(401).send({ error: 'Sign in' });
  }
});

app.get('/documents', async (request) => ({ owner: request.claims.sub, documents: ['contract.pdf'] }));

await app.listen({ port: process.env.PORT });
