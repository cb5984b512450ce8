import { db, post } from '../db.js';
import { MONTHLY_MINUTES, paddle } from './client.js';

function teamFor(entity, subscriptionId) {
  const known = db.prepare('SELECT team_id FROM subscriptions WHERE id = ?').pluck().get(subscriptionId);
  return db.prepare('SELECT * FROM teams WHERE id = ?').get(known ?? entity.customData?.team_id ?? '');
}

function onSubscription(subscription, occurredAt) {
  const team = teamFor(subscription, subscription.id);
  if (!team) return;
  db.prepare(
    `INSERT INTO subscriptions VALUES (?, ?, ?, ?, ?)
     ON CONFLICT (id) DO UPDATE SET status = excluded.status, seats = excluded.seats, occurred_ms = excluded.occurred_ms
     WHERE excluded.occurred_ms >= subscriptions.occurred_ms AND subscriptions.status != 'canceled'`,
  ).run(subscription.id, team.id, subscription.status, subscription.items[0]?.quantity ?? 0, Date.parse(occurredAt));
}

function onTransactionCompleted(transaction) {
  const team = teamFor(transaction, transaction.subscriptionId);
  if (!team || !transaction.subscriptionId) return;
  post(transaction.id, team.id, MONTHLY_MINUTES, 'Monthly minutes');
}

export async function receive(req, res) {
  let event;
  try {
    const secret = process.env.PADDLE_NOTIFICATION_SECRET;
    event = await paddle.webhooks.unmarshal(req.body.toString(), secret, req.get('paddle-signature') ?? '');
  } catch (error) {
    console.warn('rejected notification:', error.message);
    return res.sendStatus(400);
  }

  if (event.eventType.startsWith('subscription.')) onSubscription(event.data, event.occurredAt);
  if (event.eventType === 'transaction.completed') onTransactionCompleted(event.data);
  res.sendStatus(200);
}
