import Stripe from 'stripe';
import { Students } from '../models/students.js';

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

const SITE_URL = process.env.SITE_URL || 'http://localhost:3000';
const OVER = ['canceled', 'incomplete_expired'];

export const canWatch = (student) => ['active', 'trialing', 'past_due'].includes(student.membership);

async function pull(customerId) {
  const student = Students.byCustomer(customerId);
  if (!student) return null;
  const { data } = await stripe.subscriptions.list({ customer: customerId, status: 'all', limit: 100 });
  const subscription = data.find((s) => !OVER.includes(s.status));
  if (!subscription) return Students.update(student.id, { subscriptionId: null, membership: 'none' });
  return Students.update(student.id, { subscriptionId: subscription.id, membership: subscription.status });
}

// One refresh at a time, so that a slow answer can't overwrite a newer one.
let queue = Promise.resolve();
export function refresh(customerId) {
  const result = queue.then(() => pull(customerId));
  queue = result.catch(() => {});
  return result;
}

export async function checkoutUrl(student) {
  if (student.checkoutId) {
    const earlier = await stripe.checkout.sessions.retrieve(student.checkoutId);
    if (earlier.status === 'open') return earlier.url;
  }
  const customerId = student.customerId ?? (await stripe.customers.create({ email: student.email })).id;
  Students.update(student.id, { customerId });
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer: customerId,
    line_items: [{ price: process.env.STRIPE_MONTHLY_PRICE, quantity: 1 }],
    success_url: `${SITE_URL}/classes`,
    cancel_url: `${SITE_URL}/classes`,
  });
  Students.update(student.id, { checkoutId: session.id });
  return session.url;
}

// A break means no bills and no classes. The studio also sets them in the Stripe dashboard for people who ring up.
export async function takeBreak(student) {
  await stripe.subscriptions.update(student.subscriptionId, { pause_collection: { behavior: 'void' } });
  return refresh(student.customerId);
}

export async function endBreak(student) {
  await stripe.subscriptions.update(student.subscriptionId, { pause_collection: '' });
  return refresh(student.customerId);
}

export async function leave(student) {
  await stripe.subscriptions.update(student.subscriptionId, { cancel_at_period_end: true });
  return refresh(student.customerId);
}
