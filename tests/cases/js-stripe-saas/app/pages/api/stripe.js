import { buffer } from 'node:stream/consumers';
import { db, stripe } from '../../lib/store';

export const config = { api: { bodyParser: false } };

export default async function handler(req, res) {
  let event;
  try {
    event = stripe.webhooks.constructEvent(await buffer(req), req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).end();
  }
  const object = event.data.object;
  switch (event.type) {
    case 'checkout.session.completed':
      db.prepare("update accounts set plan = 'pro', customer = ? where email = ?").run(object.customer, object.customer_email);
      break;
  }
  res.json({ received: true });
}
