import { Environment, EventName, Paddle } from '@paddle/paddle-node-sdk';
import { pool } from './db.js';
import { topUp } from './wallet.js';

export const paddle = new Paddle(process.env.PADDLE_API_KEY, {
  environment: process.env.PADDLE_ENV === 'production' ? Environment.production : Environment.sandbox,
});

export const bundles = {
  hour: { priceId: process.env.PADDLE_PRICE_HOUR, minutes: 60 },
  ten_hours: { priceId: process.env.PADDLE_PRICE_TEN_HOURS, minutes: 600 },
};

const minutesIn = (item) =>
  (Object.values(bundles).find((b) => b.priceId === item.price?.id)?.minutes ?? 0) * item.quantity;

export async function notifications(app) {
  app.removeContentTypeParser('application/json');
  app.addContentTypeParser('application/json', { parseAs: 'string' }, (_req, body, done) => done(null, body));

  app.post('/paddle/notifications', async (request, reply) => {
    let event;
    try {
      event = await paddle.webhooks.unmarshal(
        request.body,
        process.env.PADDLE_WEBHOOK_SECRET,
        request.headers['paddle-signature'] ?? '',
      );
    } catch (err) {
      request.log.warn({ err }, 'rejected notification');
      return reply.code(400).send({ error: 'invalid notification' });
    }
    if (event.eventType !== EventName.TransactionCompleted) return { ok: true };

    const txn = event.data;
    const minutes = txn.items.reduce((sum, item) => sum + minutesIn(item), 0);
    const { rows } = await pool.query('SELECT id FROM studios WHERE id::text = $1', [
      String(txn.customData?.studio_id),
    ]);
    if (rows[0] && minutes > 0) await topUp(rows[0].id, minutes, txn.id);
    return { ok: true };
  });
}
