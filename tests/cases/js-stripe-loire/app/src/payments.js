import Stripe from 'stripe'
import { update } from './store.js'

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY)
export const KINDS = { day: 1400, season: 16500 }

export const checkoutFor = permit => stripe.checkout.sessions.create({
  mode: 'payment',
  payment_method_types: ['card'],
  customer_email: permit.email,
  metadata: { permit: permit.id },
  line_items: [{
    quantity: 1,
    price_data: { currency: 'gbp', unit_amount: KINDS[permit.kind], product_data: { name: `${permit.kind} permit` } }
  }],
  success_url: `${process.env.BASE_URL}/permits/${permit.id}`
})

export async function webhook (ctx) {
  let event
  try {
    const payload = JSON.stringify(ctx.request.body)
    event = stripe.webhooks.constructEvent(payload, ctx.get('stripe-signature'), process.env.STRIPE_ENDPOINT_SECRET)
  } catch (err) {
    ctx.throw(400, err.message)
  }
  const session = event.data.object
  if (event.type === 'checkout.session.completed' && session.payment_status === 'paid') {
    update(db => {
      const permit = db.permits.find(p => p.id === session.metadata?.permit)
      if (permit?.status !== 'unpaid') return
      permit.status = 'issued'
      permit.number = `WA-${db.nextNumber++}`
    })
  }
  ctx.body = { received: true }
}
