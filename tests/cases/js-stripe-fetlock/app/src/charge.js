import { setTimeout as sleep } from "node:timers/promises";
import Stripe from "stripe";

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY, { maxNetworkRetries: 0, timeout: 8000 });

const flaky = (err) => ["StripeConnectionError", "StripeAPIError", "StripeRateLimitError"].includes(err.type);

export async function chargeVisit(visit, owner) {
  const params = {
    amount: visit.pence,
    currency: "gbp",
    customer: owner.customer,
    payment_method: owner.card,
    payment_method_types: ["card"],
    description: "Farriery",
    off_session: true,
    confirm: true,
  };
  for (let attempt = 1; ; attempt++) {
    try {
      return await stripe.paymentIntents.create(params);
    } catch (err) {
      if (!flaky(err) || attempt === 3) throw err;
      await sleep(250 * attempt);
    }
  }
}
