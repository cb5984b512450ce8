'use strict';

const Koa = require('koa');
const bodyParser = require('koa-bodyparser');
const orders = require('./routes/orders');

const app = new Koa();

app.use(async (ctx, next) => {
  try {
    await next();
  } catch (err) {
    if (err.type === 'StripeCardError') ctx.status = 402;
    else if (String(err.type).startsWith('Stripe')) ctx.status = 502;
    else ctx.status = err.status || 500;
    ctx.body = { error: err.message };
    if (ctx.status >= 500) console.error(err);
  }
});
app.use(bodyParser());
app.use(orders.routes()).use(orders.allowedMethods());

app.listen(process.env.PORT || 3000);
