const Koa = require('koa');
const Router = require('@koa/router');
const bodyParser = require('koa-bodyparser');
const { api, passages } = require('./routes/passages');

const open = new Router();
open.get('/healthz', (ctx) => {
  ctx.body = 'ok';
});
open.get('/shared/:code', (ctx) => {
  const passage = [...passages.values()].find((p) => p.shareCode === ctx.params.code);
  ctx.assert(passage, 404);
  ctx.body = { from: passage.from, to: passage.to, miles: passage.miles };
});

const app = new Koa();
app.use(bodyParser());
app.use(open.routes());
app.use(api.routes());
app.listen(process.env.PORT || 3001);
