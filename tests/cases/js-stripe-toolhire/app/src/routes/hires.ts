import { randomUUID } from 'node:crypto';
import { Router } from 'express';
import { refundDeposit, takeDeposit } from '../services/deposits';

type Hire = { id: string; tool: string; paymentId: string; deposit: string };
const hires = new Map<string, Hire>();

export const router = Router();

router.get('/', (_req, res) => res.json([...hires.values()]));

router.post('/', async (req, res) => {
  const { tool, paymentMethod } = req.body ?? {};
  if (!tool || !paymentMethod) return res.status(400).json({ error: 'tool and paymentMethod are required' });
  const paymentId = await takeDeposit(paymentMethod);
  if (!paymentId) return res.status(402).json({ error: 'The deposit was not paid' });
  const hire = { id: randomUUID(), tool, paymentId, deposit: 'held' };
  hires.set(hire.id, hire);
  res.status(201).json(hire);
});

router.post('/:id/return', async (req, res) => {
  const hire = hires.get(req.params.id);
  if (!hire) return res.status(404).json({ error: 'No such hire' });
  if (hire.deposit === 'held') hire.deposit = await refundDeposit(hire.paymentId);
  res.json(hire);
});
