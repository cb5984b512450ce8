CREATE TABLE IF NOT EXISTS subscribers (
  id SERIAL PRIMARY KEY,
  email TEXT UNIQUE NOT NULL,
  address TEXT NOT NULL,
  token TEXT NOT NULL,
  stripe_customer TEXT UNIQUE
);
CREATE TABLE IF NOT EXISTS shipments (
  id SERIAL PRIMARY KEY,
  subscriber_id INT NOT NULL REFERENCES subscribers,
  paid_by TEXT UNIQUE NOT NULL,
  tracking TEXT,
  created_at TIMESTAMPTZ DEFAULT now()
);
