'use strict';

const withRetry = require('./retry');

const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY, { timeout: 4000, maxNetworkRetries: 0 });

exports.charge = function (order, paymentMethod) {
  return stripe.paymentIntents.create({
    amount: order.total,
    currency: 'usd',
    payment_method: paymentMethod,
    payment_method_types: ['card'],
    confirm: true,
    receipt_email: order.email,
    metadata: { order: order.id },
  });
};

exports.refund = function (order, claim) {
  return withRetry(() =>
    stripe.refunds.create({
      payment_intent: order.paymentIntent,
      amount: claim.amount,
      metadata: { order: order.id, claim: claim.id },
    })
  );
};
