import express from 'express';
import { orders, stripe } from '../context.js';

const router = express.Router();

router.post('/webhook', express.raw({ type: 'application/json' }), (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
  } catch (error) {
    console.log('⚠️  Webhook signature verification failed.', error.message);
    return res.sendStatus(400);
  }

  if (['checkout.session.completed', 'checkout.session.async_payment_succeeded'].includes(event.type)) {
    const session = event.data.object;
    const order = orders.get(session.client_reference_id);
    if (order && session.payment_status === 'paid') order.status = 'ready_to_arrange';
  }
  res.send();
});

export default router;
