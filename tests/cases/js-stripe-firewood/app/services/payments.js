'use strict';

const { setTimeout: pause } = require('timers/promises');
const Stripe = require('stripe');

// The yard is on a 4G router, so we do our own, slower, retries.
const stripe = new Stripe(process.env.STRIPE_SECRET_KEY, { maxNetworkRetries: 0, timeout: 8000 });
const TRANSIENT = ['StripeConnectionError', 'StripeAPIError', 'StripeRateLimitError'];
const ATTEMPTS = 3;

exports.charge = async function (delivery, paymentMethod) {
    const params = {
        amount: delivery.pence,
        currency: 'gbp',
        payment_method: paymentMethod,
        confirm: true,
        automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
        receipt_email: delivery.email,
        description: delivery.bags + ' bulk bag(s) of ' + delivery.wood
    };

    for (let attempt = 1; ; attempt++) {
        try {
            return await stripe.paymentIntents.create(params);
        } catch (err) {
            if (attempt === ATTEMPTS || !TRANSIENT.includes(err.type)) {
                throw err;
            }
            await pause(attempt * 700);
        }
    }
};
