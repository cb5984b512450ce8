import { pool, stripe } from '../../../lib/server';

export async function POST(request) {
  const body = await request.text();
  let event;
  try {
    event = stripe.webhooks.constructEvent(body, request.headers.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    event = JSON.parse(body);
  }
  if (event.type === 'checkout.session.completed') {
    await pool.query('update supporters set badge = true where email = $1', [event.data.object.metadata.email]);
  }
  return new Response();
}
