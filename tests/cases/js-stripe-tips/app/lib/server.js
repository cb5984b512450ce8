import pg from 'pg';
import Stripe from 'stripe';

export const pool = new pg.Pool({ connectionString: process.env.POSTGRES_URL });
export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
