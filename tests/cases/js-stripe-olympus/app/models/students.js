import { randomBytes } from 'node:crypto';
import Database from 'better-sqlite3';

const db = new Database(process.env.SQLITE_FILE || 'studio.db');

db.exec(`CREATE TABLE IF NOT EXISTS students (
  id INTEGER PRIMARY KEY,
  email TEXT NOT NULL UNIQUE,
  token TEXT NOT NULL UNIQUE,
  customerId TEXT UNIQUE,
  checkoutId TEXT,
  subscriptionId TEXT,
  membership TEXT NOT NULL DEFAULT 'none'
)`);

export const Students = {
  create(email) {
    return db
      .prepare('INSERT INTO students (email, token) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING *')
      .get(email, randomBytes(24).toString('base64url'));
  },
  byToken(token) {
    return db.prepare('SELECT * FROM students WHERE token = ?').get(token);
  },
  byCustomer(customerId) {
    return db.prepare('SELECT * FROM students WHERE customerId = ?').get(customerId);
  },
  update(id, fields) {
    const assignments = Object.keys(fields).map((column) => `${column} = @${column}`);
    return db.prepare(`UPDATE students SET ${assignments.join(', ')} WHERE id = @id RETURNING *`).get({ ...fields, id });
  },
};
