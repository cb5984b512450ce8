const { randomInt } = require('crypto');
const { db, audit } = require('./db');

// no 0/O or 1/I, people read these out at the till
const LETTERS = 'ABCDEFGHJKLMNPQRSTUVWXYZ23456789';
const block = () => Array.from({ length: 4 }, () => LETTERS[randomInt(LETTERS.length)]).join('');
const newCode = () => `QH-${block()}-${block()}`;

exports.issue = db.transaction((order) => {
  const code = newCode();
  db.prepare('INSERT INTO cards (order_id, code, balance) VALUES (?, ?, ?)').run(order.id, code, order.amount);
  db.prepare("UPDATE orders SET state = 'paid' WHERE id = ?").run(order.id);
  audit('card.issued', code);
});

exports.find = (code) => db.prepare('SELECT code, balance FROM cards WHERE code = ?').get(code.toUpperCase());

exports.redeem = db.transaction((code, amount) => {
  const done = db.prepare('UPDATE cards SET balance = balance - @amount WHERE code = @code AND balance >= @amount').run({ code, amount });
  if (done.changes) audit('card.redeemed', `${code} ${amount}`);
  return done.changes > 0;
});
