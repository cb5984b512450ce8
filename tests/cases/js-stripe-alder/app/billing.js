const Stripe = require('stripe');
const store = require('./store');

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
const DAY = 24 * 60 * 60 * 1000;

// Passes are one-off purchases. Buying early adds to the time that is left.
const PASSES = {
  month: { cents: 600, days: 30 },
  year: { cents: 4900, days: 365 },
};

async function customerFor(user) {
  if (user.customerId) return user.customerId;
  const customer = await stripe.customers.create({ email: user.email, metadata: { userId: user.id } });
  return customer.id;
}

async function buyPass(user, name, paymentMethod) {
  const pass = PASSES[name];
  const customerId = await customerFor(user);

  let intent;
  try {
    intent = await stripe.paymentIntents.create({
      amount: pass.cents,
      currency: 'usd',
      customer: customerId,
      payment_method: paymentMethod,
      confirm: true,
      automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
      description: `Knitchart Pro (${name})`,
      receipt_email: user.email,
    });
  } catch (err) {
    if (err.type !== 'StripeCardError') throw err;
    return { error: err.message };
  }

  if (intent.status !== 'succeeded') {
    await stripe.paymentIntents.cancel(intent.id);
    return { error: 'Your bank wants an extra check that we do not support yet. Please try another card.' };
  }

  const latest = store.find((u) => u.id === user.id);
  const proUntil = Math.max(latest.proUntil, Date.now()) + pass.days * DAY;
  store.update(user.id, { customerId, proUntil });
  return { proUntil };
}

async function receipts(user) {
  if (!user.customerId) return [];
  const intents = await stripe.paymentIntents.list({ customer: user.customerId, limit: 100 });
  return intents.data
    .filter((i) => i.status === 'succeeded')
    .map((i) => ({ id: i.id, cents: i.amount, description: i.description }));
}

module.exports = { PASSES, buyPass, receipts };
