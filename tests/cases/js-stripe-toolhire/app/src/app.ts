import express, { type ErrorRequestHandler } from 'express';
import { router as hires } from './routes/hires';

const onError: ErrorRequestHandler = (err, _req, res, _next) => {
  console.error(err.message);
  const status = err.type === 'StripeCardError' ? 402 : err.expose ? err.status : 502;
  res.status(status).json({ error: 'The payment request failed' });
};

express().use(express.json()).use('/hires', hires).use(onError).listen(Number(process.env.PORT ?? 3000));
