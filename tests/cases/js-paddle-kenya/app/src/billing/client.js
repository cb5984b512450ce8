import { Environment, Paddle } from '@paddle/paddle-node-sdk';

export const SEAT_PRICE = process.env.PADDLE_SEAT_PRICE_ID;

// Each paid month brings the team this many minutes, however many seats it has. Unused minutes roll over.
export const MONTHLY_MINUTES = 600;

export const paddle = new Paddle(process.env.PADDLE_API_KEY, {
  environment: process.env.PADDLE_ENVIRONMENT === 'production' ? Environment.production : Environment.sandbox,
});
