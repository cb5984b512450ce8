import { setTimeout as sleep } from 'node:timers/promises';
import Stripe from 'stripe';

// Walkers wait on the doorstep for the result, so we keep the retry schedule short ourselves.
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY, { maxNetworkRetries: 0, timeout: 8000 });
const TRANSIENT = new Set(['StripeConnectionError', 'StripeAPIError', 'StripeRateLimitError']);

async function withRetries(call) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await call();
    } catch (err) {
      if (attempt === 3 || !TRANSIENT.has(err.type)) throw err;
      await sleep(250 * attempt);
    }
  }
}

export async function createCustomer(name, email) {
  return (await stripe.customers.create({ name, email })).id;
}

export async function saveCard(customer, paymentMethod) {
  return (await stripe.paymentMethods.attach(paymentMethod, { customer })).id;
}

function chargeFor(walk, owner) {
  return {
    amount: walk.cents,
    currency: 'usd',
    customer: owner.customer,
    payment_method: owner.card,
    off_session: true,
    confirm: true,
    receipt_email: owner.email,
    description: `${walk.minutes} minute walk`,
    metadata: { walk_id: walk.id },
  };
}

export async function chargeWalk(walk, owner) {
  const intent = await withRetries(() => stripe.paymentIntents.create(chargeFor(walk, owner)));
  return intent;
}
