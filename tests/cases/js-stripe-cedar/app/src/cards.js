import Stripe from 'stripe'

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY)

export function chargeCard (job, cents, paymentMethod, label) {
  return stripe.paymentIntents.create({
    amount: cents,
    currency: 'cad',
    payment_method: paymentMethod,
    confirm: true,
    automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
    receipt_email: job.email,
    description: `${label} for job #${job.id} (${job.bike})`,
    metadata: { job_id: String(job.id) }
  })
}

export function refund (intentId) {
  return stripe.refunds.create({ payment_intent: intentId }, { idempotencyKey: `refund-${intentId}` })
}
