import { db, stripe } from '../../lib/store';

export default async function handler(req, res) {
  if (req.method !== 'POST') return res.status(405).end();
  const { email } = req.body;
  db.prepare('insert or ignore into accounts (email) values (?)').run(email);
  const session = await stripe.checkout.sessions.create({
    mode: 'subscription',
    customer_email: email,
    line_items: [{ price: process.env.STRIPE_PRO_PRICE_ID, quantity: 1 }],
    success_url: req.headers.origin,
  });
  res.json({ url: session.url });
}
