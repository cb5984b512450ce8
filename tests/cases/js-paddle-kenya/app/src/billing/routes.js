import { Router } from 'express';
import { liveSubscription } from '../db.js';
import { paddle, SEAT_PRICE } from './client.js';

export const billing = Router();

const validSeats = (n) => Number.isInteger(n) && n >= 1 && n <= 50;

function subscribed(req, res, next) {
  res.locals.subscription = liveSubscription(res.locals.team.id);
  if (!res.locals.subscription) return res.status(409).json({ error: 'no_subscription' });
  next();
}

billing.post('/checkout', async (req, res) => {
  const seats = req.body?.seats ?? 1;
  if (!validSeats(seats)) return res.status(400).json({ error: 'invalid_seats' });
  if (liveSubscription(res.locals.team.id)) return res.status(409).json({ error: 'already_subscribed' });
  const transaction = await paddle.transactions.create({
    items: [{ priceId: SEAT_PRICE, quantity: seats }],
    customData: { team_id: res.locals.team.id },
  });
  res.status(201).json({ transaction_id: transaction.id, url: transaction.checkout?.url });
});

billing.put('/seats', subscribed, async (req, res) => {
  const seats = req.body?.seats;
  if (!validSeats(seats)) return res.status(400).json({ error: 'invalid_seats' });
  await paddle.subscriptions.update(res.locals.subscription.id, {
    items: [{ priceId: SEAT_PRICE, quantity: seats }],
    prorationBillingMode: 'prorated_immediately',
  });
  res.status(202).json({ seats });
});

billing.post('/card', subscribed, async (req, res) => {
  const transaction = await paddle.subscriptions.getPaymentMethodChangeTransaction(res.locals.subscription.id);
  res.json({ transaction_id: transaction.id, url: transaction.checkout?.url });
});
