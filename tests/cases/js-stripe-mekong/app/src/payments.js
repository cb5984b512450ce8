import Stripe from 'stripe';
import * as orders from './orders.js';

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const SHOP_URL = process.env.SHOP_URL ?? 'http://localhost:3000';

export function openCheckout(orderId, email, basket) {
  const lines = basket.shipping
    ? [...basket.lines, { name: 'Shipping', price: basket.shipping, quantity: 1 }]
    : basket.lines;
  return stripe.checkout.sessions.create({
    mode: 'payment',
    customer_email: email,
    client_reference_id: orderId,
    line_items: lines.map(({ name, price, quantity }) => ({
      quantity,
      price_data: { currency: 'eur', unit_amount: price, product_data: { name } },
    })),
    shipping_address_collection: { allowed_countries: ['NL', 'BE', 'DE'] },
    success_url: `${SHOP_URL}/orders/${orderId}`,
    cancel_url: `${SHOP_URL}/pieces`,
  });
}

function onSessionPaid(session) {
  if (session.payment_status === 'paid') orders.markPaid(session.client_reference_id, session.payment_intent);
}

// Also fires for refunds made in the Stripe dashboard.
function onChargeRefunded(charge) {
  const order = orders.findByPayment(charge.payment_intent);
  if (!order) return;
  orders.recordRefunded(order.id, charge.amount_refunded);
  orders.cancel(order.id);
}

const handlers = {
  'checkout.session.completed': onSessionPaid,
  'checkout.session.async_payment_succeeded': onSessionPaid,
  'charge.refunded': onChargeRefunded,
};

export function webhook(req, res) {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), process.env.STRIPE_WEBHOOK_SECRET);
  } catch {
    return res.status(400).json({ error: 'invalid signature' });
  }
  handlers[event.type]?.(event.data.object);
  res.json({ received: true });
}
