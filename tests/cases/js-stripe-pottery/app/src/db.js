import Database from 'better-sqlite3';

export const db = new Database(process.env.DATABASE_PATH ?? 'shop.db');
db.pragma('journal_mode = WAL');
db.exec(`
  CREATE TABLE IF NOT EXISTS pieces (
    sku TEXT PRIMARY KEY, name TEXT NOT NULL, price INTEGER NOT NULL, stock INTEGER NOT NULL
  );
  CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY,
    email TEXT NOT NULL,
    sku TEXT NOT NULL REFERENCES pieces,
    quantity INTEGER NOT NULL,
    total INTEGER NOT NULL,
    refunded INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'pending',
    payment_intent TEXT UNIQUE
  );
  CREATE TABLE IF NOT EXISTS stripe_events (id TEXT PRIMARY KEY);
  INSERT OR IGNORE INTO pieces VALUES
    ('mug', 'Tenmoku mug', 2400, 120),
    ('bowl', 'Celadon ramen bowl', 3800, 60),
    ('vase', 'Wood-fired vase', 9500, 25);
`);
