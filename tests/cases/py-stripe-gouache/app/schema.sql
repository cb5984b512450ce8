CREATE TABLE IF NOT EXISTS orders (
  ref TEXT PRIMARY KEY,
  email TEXT NOT NULL,
  pack TEXT NOT NULL,
  payment_intent TEXT,
  licence TEXT UNIQUE
);
CREATE TABLE IF NOT EXISTS refunded (payment_intent TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS devices (licence TEXT, device TEXT, PRIMARY KEY (licence, device));
CREATE TABLE IF NOT EXISTS waitlist (email TEXT PRIMARY KEY);
