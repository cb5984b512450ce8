import express from 'express';
import Stripe from 'stripe';
import { db } from './db.js';

const stripe = new Stripe(process.env.STRIPE_API_KEY);

const handlers = {
  'customer.subscription.created': (sub, org) => sub.items.data[0].quantity,
  'customer.subscription.updated': (sub, org) => org.licences + sub.items.data[0].quantity,
  'customer.subscription.deleted': () => 0,
};

express()
  .post('/billing/events', express.raw({ type: 'application/json' }), (req, res) => {
    let event;
    try {
      event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
    } catch (error) {
      return res.status(400).send(error.message);
    }
    const handle = handlers[event.type];
    const org = handle && db.prepare('select * from orgs where stripe_customer_id = ?').get(event.data.object.customer);
    if (org && event.created > org.synced_at) {
      db.prepare('update orgs set licences = ?, synced_at = ? where id = ?').run(handle(event.data.object, org), event.created, org.id);
    }
    res.end();
  })
  .listen(process.env.PORT);
