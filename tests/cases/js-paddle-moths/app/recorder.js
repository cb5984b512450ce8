'use strict';

const { randomUUID } = require('node:crypto');

const PLANS = new Map([
  ['garden', { priceId: process.env.PADDLE_PRICE_GARDEN, traps: 1 }],
  ['meadow', { priceId: process.env.PADDLE_PRICE_MEADOW, traps: 4 }],
  ['reserve', { priceId: process.env.PADDLE_PRICE_RESERVE, traps: 25 }],
]);

/** Someone who runs light traps and has us name the night's catch. */
class Recorder {
  static all = new Map();

  id = randomUUID();
  plan = null;
  subscriptionId = null;
  syncedAt = 0;
  traps = [];

  constructor(name) {
    this.name = name;
    Recorder.all.set(this.id, this);
  }

  get allowance() {
    return PLANS.get(this.plan)?.traps ?? 0;
  }

  sync(subscription) {
    const at = Date.parse(subscription.updatedAt);
    if (at < this.syncedAt) return;
    const live = ['active', 'trialing', 'past_due'].includes(subscription.status);
    const plan = [...PLANS.keys()].find((name) => PLANS.get(name).priceId === subscription.items[0]?.price?.id);
    this.syncedAt = at;
    this.subscriptionId = subscription.id;
    this.plan = live && plan ? plan : null;
  }

  toJSON() {
    return { id: this.id, name: this.name, plan: this.plan, allowance: this.allowance, traps: this.traps };
  }
}

module.exports = { PLANS, Recorder };
