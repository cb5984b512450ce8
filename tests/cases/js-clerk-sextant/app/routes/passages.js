const { randomBytes } = require('crypto');
const Router = require('@koa/router');
const clerk = require('../clerk');
const session = require('../middleware/session');

// TODO real database before the season starts
const passages = new Map();
let nextId = 1;
const mine = (ctx) => [...passages.values()].filter((p) => p.owner === ctx.state.userId);

const api = new Router({ prefix: '/api' });
api.use(session);

api.get('/me', async (ctx) => {
  const user = await clerk.users.getUser(ctx.state.userId);
  ctx.body = { id: user.id, name: user.firstName, miles: mine(ctx).reduce((n, p) => n + p.miles, 0) };
});

api.get('/passages', (ctx) => {
  ctx.body = mine(ctx);
});

api.get('/export.csv', (ctx) => {
  ctx.type = 'text/csv';
  ctx.body = ['from,to,miles', ...mine(ctx).map((p) => [p.from, p.to, p.miles].map((v) => JSON.stringify(v)).join(','))].join('\n');
});

api.post('/passages', (ctx) => {
  const { from, to, miles } = ctx.request.body;
  ctx.assert(from && to && Number(miles) > 0, 422, 'from, to and miles are required');
  const passage = { id: nextId++, owner: ctx.state.userId, from, to, miles: Number(miles), shareCode: null };
  passages.set(passage.id, passage);
  ctx.status = 201;
  ctx.body = passage;
});

api.post('/passages/:id/share', (ctx) => {
  const passage = mine(ctx).find((p) => p.id === Number(ctx.params.id));
  ctx.assert(passage, 404);
  passage.shareCode ??= randomBytes(6).toString('base64url');
  ctx.body = { path: `/shared/${passage.shareCode}` };
});

api.delete('/passages/:id', (ctx) => {
  const id = Number(ctx.params.id);
  ctx.assert(passages.get(id)?.owner === ctx.state.userId, 404);
  passages.delete(id);
  ctx.status = 204;
});

module.exports = { api, passages };
