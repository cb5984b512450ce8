import Stripe from 'stripe'

// the nursery is on 4G so we do our own retries
const stripe = new Stripe(process.env.STRIPE_KEY, { maxNetworkRetries: 0, timeout: 4000 })
const FLAKY = ['StripeConnectionError', 'StripeAPIError', 'StripeRateLimitError']

async function stubborn(fn) {
  for (let n = 1; ; n++) {
    try {
      return await fn()
    } catch (e) {
      if (n === 3 || !FLAKY.includes(e.type)) throw e
      console.warn('stripe wobble, going again', e.type)
      await new Promise((r) => setTimeout(r, 250 * n))
    }
  }
}

export function takePayment(id, pence, paymentMethod, email) {
  return stubborn(() =>
    stripe.paymentIntents.create(
      {
        amount: pence,
        currency: 'gbp',
        payment_method: paymentMethod,
        receipt_email: email,
        confirm: true,
        automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
      },
      { idempotencyKey: 'order-' + id }
    )
  )
}

export function giveBack(order, pence) {
  const params = { payment_intent: order.intent, amount: pence, metadata: { order: order.id } }
  return stubborn(() => stripe.refunds.create(params))
}
