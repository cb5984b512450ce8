import 'dotenv/config';
import Stripe from 'stripe';

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);

// TODO: move to a real database
export const orders = new Map();
