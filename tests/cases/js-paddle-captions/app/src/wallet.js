import { inTransaction } from './db.js';

const record = (tx, studioId, delta, reason, reference) =>
  tx.query('INSERT INTO ledger (studio_id, delta, reason, reference) VALUES ($1, $2, $3, $4)', [
    studioId,
    delta,
    reason,
    reference,
  ]);

export function topUp(studioId, minutes, transactionId) {
  return inTransaction(async (tx) => {
    await tx.query('UPDATE studios SET minutes = minutes + $2 WHERE id = $1', [studioId, minutes]);
    await record(tx, studioId, minutes, 'top_up', transactionId);
  });
}

export function queueJob(studioId, title, seconds) {
  const minutes = Math.ceil(seconds / 60);
  return inTransaction(async (tx) => {
    const debit = await tx.query('UPDATE studios SET minutes = minutes - $2 WHERE id = $1 AND minutes >= $2', [
      studioId,
      minutes,
    ]);
    if (debit.rowCount === 0) return null;
    const { rows } = await tx.query('INSERT INTO jobs (studio_id, title, minutes) VALUES ($1, $2, $3) RETURNING *', [
      studioId,
      title,
      minutes,
    ]);
    await record(tx, studioId, -minutes, 'job', String(rows[0].id));
    return rows[0];
  });
}
