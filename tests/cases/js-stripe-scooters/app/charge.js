const { setTimeout: sleep } = require('node:timers/promises');
const Stripe = require('stripe');

// The rider is waiting at the kerb: fail fast and retry on our own schedule.
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY, { timeout: 4000, maxNetworkRetries: 0 });
const TRANSIENT = ['StripeConnectionError', 'StripeAPIError', 'StripeRateLimitError'];

async function chargeRide(ride, rider) {
  const params = {
    amount: ride.cents,
    currency: 'eur',
    customer: rider.customerId,
    payment_method: rider.card,
    off_session: true,
    confirm: true,
    metadata: { ride: ride.id },
  };

  for (let attempt = 1; ; attempt++) {
    try {
      return await stripe.paymentIntents.create(params);
    } catch (err) {
      if (attempt === 3 || !TRANSIENT.includes(err.type)) throw err;
      await sleep(300 * attempt);
    }
  }
}

module.exports = { stripe, chargeRide };
