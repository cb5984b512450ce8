'use server';

import { redirect } from 'next/navigation';
import { pool, stripe } from '../lib/server';

export async function tip(formData) {
  const email = formData.get('email');
  await pool.query('insert into supporters (email) values ($1) on conflict do nothing', [email]);
  const session = await stripe.checkout.sessions.create({
    mode: 'payment',
    submit_type: 'donate',
    metadata: { email },
    line_items: [{ quantity: 1, price_data: { currency: 'usd', unit_amount: 500, product_data: { name: 'Tip' } } }],
    success_url: process.env.NEXT_PUBLIC_BASE_URL,
  });
  redirect(session.url);
}
