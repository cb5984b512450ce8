const { Pool } = require('pg');
const Stripe = require('stripe');

exports.pool = new Pool({ connectionString: process.env.DATABASE_URL });
exports.pool.on('error', (e) => console.error('pg', e.message));
exports.stripe = new Stripe(process.env.STRIPE_SECRET_KEY);
