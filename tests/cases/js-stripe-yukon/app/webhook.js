const { pool, stripe } = require('./deps');

function queueBag(customer, paidBy) {
  return pool.query(
    `INSERT INTO shipments (subscriber_id, paid_by)
     SELECT id, $2::text FROM subscribers WHERE stripe_customer = $1 ON CONFLICT (paid_by) DO NOTHING`,
    [customer, paidBy]
  );
}

module.exports = async (req, res) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], process.env.STRIPE_WEBHOOK_SECRET);
  } catch (err) {
    return res.status(400).send(`Webhook Error: ${err.message}`);
  }
  const obj = event.data.object;
  switch (event.type) {
    case 'checkout.session.completed':
      if (obj.payment_status === 'paid') await queueBag(obj.customer, obj.id);
      break;
    case 'invoice.payment_success':
      if (obj.billing_reason === 'subscription_cycle') await queueBag(obj.customer, obj.id);
      break;
    default:
      console.log('ignoring', event.type);
  }
  res.json({ received: true });
};
