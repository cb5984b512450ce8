import Stripe from 'stripe';
import { bySubscription } from './store.js';

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
export const PRICES = { solo: process.env.STRIPE_PRICE_SOLO, group: process.env.STRIPE_PRICE_GROUP };

// Clinics pay by invoice, on 30-day terms.
export async function setPlan(clinic, plan) {
  const customer = await stripe.customers.create({ name: clinic.name, email: clinic.email });
  clinic.customerId = customer.id;
  const subscription = await stripe.subscriptions.create({
    customer: clinic.customerId,
    items: [{ price: PRICES[plan] }],
    collection_method: 'send_invoice',
    days_until_due: 30,
    metadata: { clinic_id: clinic.id },
  });
  Object.assign(clinic, { plan, subscriptionId: subscription.id, status: subscription.status });
}

function ended(clinic) {
  Object.assign(clinic, { plan: null, subscriptionId: null, status: 'canceled' });
}

export async function cancel(clinic) {
  await stripe.subscriptions.cancel(clinic.subscriptionId);
  ended(clinic);
}

export function handleEvent(event) {
  const subscription = event.data.object;
  const clinic = bySubscription(subscription.id);
  if (!clinic) return;
  if (event.type === 'customer.subscription.updated') clinic.status = subscription.status;
  if (event.type === 'customer.subscription.deleted') ended(clinic);
}
