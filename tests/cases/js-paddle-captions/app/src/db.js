import pg from 'pg';

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
pool.on('error', (err) => console.error('idle connection lost', err));

export async function inTransaction(work) {
  const tx = await pool.connect();
  try {
    await tx.query('BEGIN');
    const result = await work(tx);
    await tx.query('COMMIT');
    return result;
  } catch (err) {
    await tx.query('ROLLBACK').catch(() => {});
    throw err;
  } finally {
    tx.release();
  }
}

export const migrate = () =>
  pool.query(`
    CREATE TABLE IF NOT EXISTS studios (
      id serial PRIMARY KEY,
      name text NOT NULL,
      api_key text NOT NULL UNIQUE,
      minutes integer NOT NULL DEFAULT 0
    );
    CREATE TABLE IF NOT EXISTS ledger (
      id serial PRIMARY KEY,
      studio_id integer NOT NULL REFERENCES studios,
      delta integer NOT NULL,
      reason text NOT NULL,
      reference text NOT NULL,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE IF NOT EXISTS jobs (
      id serial PRIMARY KEY,
      studio_id integer NOT NULL REFERENCES studios,
      title text NOT NULL,
      minutes integer NOT NULL,
      state text NOT NULL DEFAULT 'queued'
    );
  `);
