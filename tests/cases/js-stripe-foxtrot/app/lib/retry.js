'use strict';

const { setTimeout: sleep } = require('node:timers/promises');

const TRANSIENT = ['StripeConnectionError', 'StripeAPIError', 'StripeRateLimitError'];

module.exports = async function withRetry(fn, attempts = 3) {
  for (let n = 1; ; n++) {
    try {
      return await fn();
    } catch (err) {
      if (n >= attempts || !TRANSIENT.includes(err.type)) throw err;
      console.warn(`stripe call failed (${err.type}), attempt ${n} of ${attempts}`);
      await sleep(200 * n);
    }
  }
};
