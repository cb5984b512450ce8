import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import Stripe from 'stripe';
import { z } from 'zod';

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY!);
const catalogue = [
  { sku: 'HERON', cents: 1800 },
  { sku: 'OTTER', cents: 2200 },
];
const sales: Record<string, { skus: string[]; downloadable: boolean }> = {};
const Basket = z.object({ email: z.email(), items: z.array(z.object({ sku: z.string(), qty: z.number().int().min(1) })) });
const app = new Hono().basePath('/shop');

app.get('/catalogue', (c) => c.json(catalogue));

app.post('/basket', async (c) => {
  const basket = Basket.safeParse(await c.req.json());
  if (!basket.success) return c.json({ error: basket.error.issues }, 422);
  const lines = [];
  for (const item of basket.data.items) {
    const print = catalogue.find((p) => p.sku === item.sku);
    if (!print) return c.json({ error: 'no such print' }, 422);
    lines.push({ quantity: item.qty, price_data: { currency: 'usd', unit_amount: print.cents, product_data: { name: print.sku } } });
  }
  const session = await stripe.checkout.sessions.create({
    mode: 'payment',
    customer_email: basket.data.email,
    line_items: lines,
    success_url: `${process.env.SITE_URL}/shop/thanks?cs={CHECKOUT_SESSION_ID}`,
  });
  sales[session.id] = { skus: basket.data.items.map((item) => item.sku), downloadable: false };
  return c.json({ sale: session.id, pay: session.url });
});

app.get('/thanks', async (c) => {
  const id = c.req.query('cs') ?? '';
  if (!sales[id]) return c.notFound();
  sales[id].downloadable = true;
  return c.text('Thank you');
});

app.get('/downloads/:sale', (c) => {
  const sale = sales[c.req.param('sale')];
  return sale?.downloadable ? c.json({ files: sale.skus }) : c.json({ error: 'not paid' }, 402);
});

serve({ fetch: app.fetch, port: Number(process.env.PORT) });
