import { randomUUID } from 'node:crypto';
import { db } from './db.js';

// Pence, for one parcel however many pieces are in it.
export const POSTAGE = 650;

export const getOrder = (id) => db.prepare('SELECT * FROM orders WHERE id = ?').get(id);

export const reserve = db.transaction((email, piece, quantity) => {
  const taken = db
    .prepare('UPDATE pieces SET stock = stock - ? WHERE sku = ? AND stock >= ?')
    .run(quantity, piece.sku, quantity);
  if (!taken.changes) return null;
  const id = randomUUID();
  db.prepare('INSERT INTO orders (id, email, sku, quantity, total) VALUES (?, ?, ?, ?, ?)')
    .run(id, email, piece.sku, quantity, piece.price * quantity + POSTAGE);
  return getOrder(id);
});

export const release = db.transaction((order, status) => {
  db.prepare('UPDATE orders SET status = ? WHERE id = ?').run(status, order.id);
  db.prepare('UPDATE pieces SET stock = stock + ? WHERE sku = ?').run(order.quantity, order.sku);
});

function onCompleted(session) {
  if (session.payment_status !== 'paid') return;
  db.prepare("UPDATE orders SET status = 'paid', payment_intent = ? WHERE id = ? AND status = 'pending'")
    .run(session.payment_intent, session.client_reference_id);
}

function onExpired(session) {
  const order = getOrder(session.client_reference_id);
  if (order?.status === 'pending') release(order, 'expired');
}

function onRefunded(charge) {
  const order = db.prepare('SELECT * FROM orders WHERE payment_intent = ?').get(charge.payment_intent);
  if (!order) {
    const early = getOrder(charge.metadata?.order_id ?? null)?.status === 'pending';
    if (early) throw new Error('refund arrived ahead of its payment; Stripe will send it again');
    return;
  }
  db.prepare('UPDATE orders SET refunded = MAX(refunded, ?) WHERE id = ?').run(charge.amount_refunded, order.id);
  if (order.status === 'paid') release(order, 'cancelled');
}

const handlers = {
  'checkout.session.completed': onCompleted,
  'checkout.session.expired': onExpired,
  'charge.refunded': onRefunded,
};

export const applyEvent = db.transaction((event) => {
  const fresh = db.prepare('INSERT OR IGNORE INTO stripe_events VALUES (?)').run(event.id).changes;
  if (fresh) handlers[event.type]?.(event.data.object);
});
