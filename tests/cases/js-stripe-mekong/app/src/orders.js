import { randomUUID } from 'node:crypto';
import Database from 'better-sqlite3';

const db = new Database(process.env.DB_FILE ?? 'shop.db');
db.exec(`
  CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL,
    lines TEXT NOT NULL,
    total INTEGER NOT NULL,
    refunded INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'awaiting_payment',
    payment_intent TEXT UNIQUE,
    tracking TEXT
  )
`);

export function create(email, basket) {
  const id = randomUUID();
  db.prepare('INSERT INTO orders (id, email, lines, total) VALUES (?, ?, ?, ?)').run(
    id,
    email,
    JSON.stringify(basket.lines),
    basket.total,
  );
  return id;
}

export const find = (id) => db.prepare('SELECT * FROM orders WHERE id = ?').get(id);

export const findByPayment = (intent) => db.prepare('SELECT * FROM orders WHERE payment_intent = ?').get(intent);

export const toMake = () => db.prepare("SELECT * FROM orders WHERE status = 'paid' ORDER BY rowid").all();

export function markPaid(id, intent) {
  db.prepare("UPDATE orders SET status = 'paid', payment_intent = ? WHERE id = ? AND status = 'awaiting_payment'").run(
    intent,
    id,
  );
}

export function markShipped(id, tracking) {
  const sql = "UPDATE orders SET status = 'shipped', tracking = ? WHERE id = ? AND status = 'paid'";
  return db.prepare(sql).run(tracking, id).changes === 1;
}

export function recordRefunded(id, amount) {
  db.prepare('UPDATE orders SET refunded = MAX(refunded, ?) WHERE id = ?').run(amount, id);
}

export function cancel(id) {
  db.prepare("UPDATE orders SET status = 'cancelled' WHERE id = ?").run(id);
}

export function present(order) {
  const { id, email, total, refunded, status, tracking } = order;
  return { id, email, lines: JSON.parse(order.lines), total, refunded, status, tracking };
}
