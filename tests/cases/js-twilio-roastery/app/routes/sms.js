const express = require('express');
const twilio = require('twilio');
const db = require('../db');

const router = express.Router();
router.use(express.urlencoded({ extended: false }));
router.use((req, res, next) => {
  const url = process.env.PUBLIC_URL + req.originalUrl;
  const signature = req.get('X-Twilio-Signature') || '';
  if (!twilio.validateRequest(process.env.TWILIO_AUTH_TOKEN, signature, url, req.body)) {
    return res.sendStatus(403);
  }
  next();
});

const confirmation = (id, bags) => `Order #${id} is in: ${bags} bag(s).`;

const placeOrder = db.transaction((customerId, bags, sid) => {
  db.prepare('UPDATE customers SET prepaid_bags = prepaid_bags - ? WHERE id = ?').run(bags, customerId);
  return db
    .prepare('INSERT INTO orders (customer_id, bags, message_sid) VALUES (?, ?, ?)')
    .run(customerId, bags, sid).lastInsertRowid;
});

function answer(from, text, sid) {
  const customer = db.prepare('SELECT * FROM customers WHERE phone = ?').get(from);
  if (!customer) return 'We do not know this number yet. Sign up at the counter!';
  if (/^balance$/i.test(text)) return `You have ${customer.prepaid_bags} prepaid bag(s).`;

  const match = /^order\s+([1-9]\d?)$/i.exec(text);
  if (!match) return 'Text ORDER 2 for two bags, or BALANCE.';

  const bags = Number(match[1]);
  if (bags > customer.prepaid_bags) return `Sorry, you only have ${customer.prepaid_bags} bag(s) left.`;

  const orderId = placeOrder(customer.id, bags, sid);
  return confirmation(orderId, bags);
}

// Set as both the primary and the fallback URL of our number.
router.post('/incoming', (req, res) => {
  const { From = '', Body = '', MessageSid } = req.body;
  const twiml = new twilio.twiml.MessagingResponse();
  twiml.message(answer(From, Body.trim(), MessageSid));
  res.type('text/xml').send(twiml.toString());
});

module.exports = router;
