const express = require('express');
const db = require('../db');

const router = express.Router();
router.use(express.json());
router.use((req, res, next) => {
  const expected = 'Basic ' + Buffer.from(`staff:${process.env.STAFF_PASSWORD}`).toString('base64');
  if (req.get('Authorization') === expected) return next();
  res.set('WWW-Authenticate', 'Basic realm="roastery"').sendStatus(401);
});

router.get('/customers', (req, res) => {
  res.json(db.prepare('SELECT * FROM customers ORDER BY name').all());
});

router.post('/customers', (req, res) => {
  const { name, phone, bags = 10 } = req.body;
  if (!name || !/^\+\d{8,15}$/.test(phone) || !Number.isInteger(bags) || bags < 0) {
    return res.status(400).json({ error: 'name, E.164 phone and a whole number of bags needed' });
  }
  const info = db
    .prepare('INSERT OR IGNORE INTO customers (name, phone, prepaid_bags) VALUES (?, ?, ?)')
    .run(String(name), phone, bags);
  if (!info.changes) return res.status(409).json({ error: 'phone already registered' });
  res.status(201).json({ id: info.lastInsertRowid });
});

router.post('/customers/:id/top-up', (req, res) => {
  const { bags } = req.body;
  if (!Number.isInteger(bags) || bags < 1) return res.status(400).json({ error: 'bad bags' });
  const info = db.prepare('UPDATE customers SET prepaid_bags = prepaid_bags + ? WHERE id = ?').run(bags, req.params.id);
  res.sendStatus(info.changes ? 204 : 404);
});

router.get('/packing-list', (req, res) => {
  res.json(db.prepare(`SELECT o.id, c.name, o.bags FROM orders o
    JOIN customers c ON c.id = o.customer_id WHERE o.status = 'open' ORDER BY o.id`).all());
});

router.post('/orders/:id/packed', (req, res) => {
  const info = db.prepare("UPDATE orders SET status = 'packed' WHERE id = ?").run(req.params.id);
  res.sendStatus(info.changes ? 204 : 404);
});

module.exports = router;
