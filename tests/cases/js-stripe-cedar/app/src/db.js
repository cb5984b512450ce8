import Database from 'better-sqlite3'

export const db = new Database(process.env.DB_PATH ?? 'counter.db')

db.exec(`
  create table if not exists jobs (
    id integer primary key,
    email text not null,
    bike text not null,
    quote_cents integer not null,
    status text not null default 'open'
  );
  create table if not exists payments (
    intent_id text primary key,
    job_id integer not null references jobs(id),
    cents integer not null,
    refunded integer not null default 0
  );
`)

export function loadJob (id) {
  const job = db.prepare('select * from jobs where id = ?').get(id)
  if (!job) return null
  job.payments = db.prepare('select * from payments where job_id = ? and refunded = 0 order by rowid').all(id)
  job.paid_cents = job.payments.reduce((sum, p) => sum + p.cents, 0)
  job.due_cents = job.quote_cents - job.paid_cents
  return job
}
