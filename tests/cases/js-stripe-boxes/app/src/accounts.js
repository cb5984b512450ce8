const stripe = require('stripe')(process.env.STRIPE_SECRET_KEY);

class Accounts {
  #byEmail = new Map();

  async open({ email, postcode }) {
    if (this.#byEmail.has(email)) throw Object.assign(new Error('You already have an account'), { status: 409 });
    const account = { email, postcode, customer: null };
    this.#byEmail.set(email, account);
    account.customer = (await stripe.customers.create({ email })).id;
    return account;
  }
}

module.exports = new Accounts();
