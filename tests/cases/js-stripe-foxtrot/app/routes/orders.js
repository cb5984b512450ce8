'use strict';

const { randomUUID } = require('node:crypto');
const Router = require('@koa/router');
const gateway = require('../lib/gateway');

const PLANTS = new Map([['fern', 1800], ['monstera', 3400], ['cactus', 900]]);
const orders = new Map();

const router = new Router({ prefix: '/orders' });

router.param('id', (id, ctx, next) => {
  ctx.state.order = orders.get(id);
  ctx.assert(ctx.state.order, 404, 'order not found');
  return next();
});

router.post('/', async (ctx) => {
  const { email, paymentMethod, items } = ctx.request.body;
  ctx.assert(email && paymentMethod, 400, 'email and paymentMethod are required');
  ctx.assert(Array.isArray(items) && items.length && items.every((i) => PLANTS.has(i)), 400, 'unknown plant');

  const total = items.reduce((sum, name) => sum + PLANTS.get(name), 0);
  const order = { id: randomUUID(), email, items, total, claims: [] };
  const intent = await gateway.charge(order, paymentMethod);
  ctx.assert(intent.status === 'succeeded', 402, 'payment was not completed');

  order.paymentIntent = intent.id;
  orders.set(order.id, order);
  ctx.status = 201;
  ctx.body = order;
});

router.get('/:id', (ctx) => {
  ctx.body = ctx.state.order;
});

// Arrive-alive guarantee: the price of any one plant back, no questions asked.
router.post('/:id/claims', async (ctx) => {
  const { order } = ctx.state;
  const { item } = ctx.request.body;
  ctx.assert(Number.isInteger(item) && order.items[item], 400, 'item must be a position in the order');
  ctx.assert(!order.claims.some((c) => c.item === item), 409, 'already claimed');

  const claim = { id: `${order.id}-${item}`, item, amount: PLANTS.get(order.items[item]), status: 'pending' };
  order.claims.push(claim);
  try {
    claim.refund = (await gateway.refund(order, claim)).id;
    claim.status = 'refunded';
  } catch (err) {
    claim.status = 'needs_review';
    throw err;
  }
  ctx.status = 201;
  ctx.body = claim;
});

module.exports = router;
