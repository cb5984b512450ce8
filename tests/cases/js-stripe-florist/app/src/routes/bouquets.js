import { Router } from 'express';
import { nanoid } from 'nanoid';
import { orders, stripe } from '../context.js';

const router = Router();

router.post('/', async (req, res) => {
  const { recipient, address, note = '' } = req.body;
  if (!recipient || !address) return res.status(400).json({ error: 'recipient and address are required' });
  const order = { ref: nanoid(10), recipient, address, note, status: 'awaiting_payment' };
  try {
    const session = await stripe.checkout.sessions.create({
      mode: 'payment',
      client_reference_id: order.ref,
      line_items: [{ price_data: { currency: 'aud', unit_amount: 6500, product_data: { name: 'Seasonal bouquet' } }, quantity: 1 }],
      success_url: `${process.env.DOMAIN || 'http://localhost:4242'}/api/bouquets/${order.ref}`,
    });
    orders.set(order.ref, order);
    res.status(201).json({ ref: order.ref, checkoutUrl: session.url });
  } catch (error) {
    res.status(502).json({ error: error.message });
  }
});

router.get('/:ref', (req, res) => {
  const order = orders.get(req.params.ref);
  if (!order) return res.status(404).json({ error: 'Order not found' });
  res.json(order);
});

export default router;
