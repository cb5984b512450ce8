const { Environment, Paddle } = require('@paddle/paddle-node-sdk');
const db = require('./db');

const paddle = new Paddle(process.env.PADDLE_API_KEY, {
  environment: process.env.PADDLE_ENV === 'production' ? Environment.production : Environment.sandbox,
});

// Players keep Pro while Paddle retries a failed renewal.
const PRO_STATUSES = ['active', 'trialing', 'past_due'];

const upsert = db.prepare(`
  INSERT INTO subscriptions VALUES (@id, @playerId, @status, @periodEnd, @ending, @asOf)
  ON CONFLICT (id) DO UPDATE
  SET status = excluded.status, period_end = excluded.period_end, ending = excluded.ending, as_of = excluded.as_of
  WHERE excluded.as_of >= subscriptions.as_of
`);

function planOf(playerId) {
  const sub = db
    .prepare('SELECT * FROM subscriptions WHERE player_id = ? ORDER BY as_of DESC')
    .all(playerId)
    .find((row) => PRO_STATUSES.includes(row.status));
  return sub ? { plan: 'pro', periodEnd: sub.period_end, renews: !sub.ending } : { plan: 'free' };
}

function startCheckout(playerId) {
  return paddle.transactions.create({
    items: [{ priceId: process.env.PADDLE_PRO_PRICE_ID, quantity: 1 }],
    customData: { playerId },
  });
}

function saveSubscription({ data: sub, occurredAt }) {
  const playerId = sub.customData?.playerId;
  if (!playerId) return;
  upsert.run({
    id: sub.id,
    playerId,
    status: sub.status,
    periodEnd: sub.currentBillingPeriod.endsAt,
    ending: ['cancel', 'pause'].includes(sub.scheduledChange?.action) ? 1 : 0,
    asOf: Date.parse(occurredAt),
  });
}

async function webhook(req, res) {
  let event;
  try {
    const signature = req.get('paddle-signature') || '';
    event = await paddle.webhooks.unmarshal(req.body.toString(), process.env.PADDLE_WEBHOOK_SECRET, signature);
  } catch {
    return res.sendStatus(400);
  }
  if (event.eventType.startsWith('subscription.')) saveSubscription(event);
  res.sendStatus(200);
}

module.exports = { planOf, startCheckout, webhook };
