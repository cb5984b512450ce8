import { Environment, Paddle } from '@paddle/paddle-node-sdk';
import { getSite } from './store.js';

export const paddle = new Paddle(process.env.PADDLE_API_KEY, {
  environment: process.env.PADDLE_ENV === 'production' ? Environment.production : Environment.sandbox,
});

const LIVE = ['active', 'trialing', 'past_due'];

export function canSeeStats(site) {
  return LIVE.includes(site.status) && !site.cancelsAt;
}

function apply(site, subscription) {
  const change = subscription.scheduledChange;
  site.subscriptionId = subscription.id;
  site.status = subscription.status;
  site.cancelsAt = change?.action === 'cancel' ? change.effectiveAt : null;
}

export function startCheckout(site) {
  return paddle.transactions.create({
    items: [{ priceId: process.env.PADDLE_PRICE_ID, quantity: 1 }],
    customData: { site_id: site.id },
  });
}

export async function cancel(site) {
  apply(site, await paddle.subscriptions.cancel(site.subscriptionId, { effectiveFrom: 'next_billing_period' }));
}

export function handleEvent(event) {
  if (!event.eventType.startsWith('subscription.')) return;
  const site = getSite(event.data.customData?.site_id);
  const at = Date.parse(event.occurredAt);
  if (!site || at < site.syncedAt) return;
  site.syncedAt = at;
  apply(site, event.data);
}
