import { db } from '../../lib/store';

export default function handler(req, res) {
  res.json(db.prepare('select plan from accounts where email = ?').get(req.query.email) ?? {});
}
