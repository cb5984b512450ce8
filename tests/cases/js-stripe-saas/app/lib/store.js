import Database from 'better-sqlite3';
import Stripe from 'stripe';

export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
export const db = new Database('saas.db');
db.exec("create table if not exists accounts (email text primary key, customer text, plan text default 'free')");
