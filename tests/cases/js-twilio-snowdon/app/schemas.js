const { z } = require('zod');

const Stop = z.object({
  customer: z.string().trim().min(1).max(60),
  address: z.string().trim().min(1).max(140),
  boxes: z.number().int().min(1).max(20).default(1),
  note: z.string().trim().max(200).optional(),
});

const Round = z.object({
  driver: z.string().trim().min(1).max(40),
  phone: z.string().regex(/^\+[1-9]\d{7,14}$/, 'use the international form, like +14155550123'),
  date: z.string().date(),
  stops: z.array(Stop).max(60).default([]),
});

module.exports = { Stop, Round };
