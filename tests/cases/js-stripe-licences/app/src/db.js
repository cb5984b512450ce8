import Database from 'better-sqlite3';

export const db = new Database('licences.db');
db.exec(`create table if not exists orgs (
  id integer primary key,
  name text not null,
  stripe_customer_id text unique,
  licences integer not null default 0,
  synced_at integer not null default 0
)`);
