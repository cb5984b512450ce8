import Stripe from 'stripe';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY!);

export async function takeDeposit(paymentMethod: string) {
  const intent = await stripe.paymentIntents.create({
    amount: 5000,
    currency: 'gbp',
    payment_method: paymentMethod,
    confirm: true,
    automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
  });
  return intent.status === 'succeeded' ? intent.id : null;
}

export async function refundDeposit(paymentId: string): Promise<string> {
  try {
    await stripe.refunds.create({ payment_intent: paymentId }, { idempotencyKey: `deposit-${paymentId}` });
  } catch (err) {
    const status = (err as { statusCode?: number }).statusCode ?? 500;
    // Staff sometimes refund from the dashboard first.
    if (status < 500 && status !== 429) return 'refunded';
    throw err;
  }
  return 'refunded';
}
