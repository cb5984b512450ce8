import { clerkClient, clerkMiddleware, getAuth } from '@clerk/express';
import { verifyWebhook } from '@clerk/express/webhooks';
import Database from 'better-sqlite3';
import express from 'express';

const PORT = process.env.PORT || 3000;
const APP_URL = process.env.APP_URL || `http://localhost:${PORT}`;

const db = new Database(':memory:');
db.exec(`
  CREATE TABLE memberships (
    id TEXT NOT NULL,
    user_id TEXT NOT NULL,
    yard_id TEXT NOT NULL,
    role TEXT NOT NULL,
    version INTEGER NOT NULL,
    PRIMARY KEY (user_id)
  );
  CREATE TABLE removed (id TEXT PRIMARY KEY);
  CREATE TABLE horses (id INTEGER PRIMARY KEY, yard_id TEXT NOT NULL, owner_id TEXT NOT NULL, name TEXT NOT NULL);
`);

const markRemoved = (id) => db.prepare('INSERT OR IGNORE INTO removed VALUES (?)').run(id);

function saveMembership(data) {
  const ids = [data.id, data.public_user_data.user_id, data.organization.id];
  if (db.prepare('SELECT 1 FROM removed WHERE id IN (?, ?, ?)').get(...ids)) return;
  db.prepare(
    `INSERT INTO memberships (id, user_id, yard_id, role, version) VALUES (?, ?, ?, ?, ?)
     ON CONFLICT (user_id) DO UPDATE
       SET id = excluded.id, yard_id = excluded.yard_id, role = excluded.role, version = excluded.version
       WHERE excluded.version >= version`,
  ).run(...ids, data.role, data.updated_at);
}

const handlers = {
  'organizationMembership.created': saveMembership,
  'organizationMembership.updated': saveMembership,
  'organizationMembership.deleted'(data) {
    markRemoved(data.id);
    db.prepare('DELETE FROM memberships WHERE id = ?').run(data.id);
  },
  'organization.deleted'(data) {
    markRemoved(data.id);
    db.prepare('DELETE FROM memberships WHERE yard_id = ?').run(data.id);
    db.prepare('DELETE FROM horses WHERE yard_id = ?').run(data.id);
  },
  'user.deleted'(data) {
    markRemoved(data.id);
    db.prepare('DELETE FROM memberships WHERE user_id = ?').run(data.id);
    db.prepare('DELETE FROM horses WHERE owner_id = ?').run(data.id);
  },
};

function signedIn(req, res, next) {
  req.userId = getAuth(req).userId;
  if (!req.userId) return res.status(401).json({ error: 'sign in first' });
  next();
}

function inYard(req, res, next) {
  const membership = db.prepare('SELECT 1 FROM memberships WHERE user_id = ? AND yard_id = ?').get(req.userId, req.params.yardId);
  if (!membership) return res.status(403).json({ error: 'not a member of this yard' });
  next();
}

const app = express();

app.post('/webhooks/clerk', express.raw({ type: 'application/json' }), async (req, res) => {
  let event;
  try {
    event = await verifyWebhook(req);
  } catch {
    return res.status(400).json({ error: 'bad signature' });
  }
  handlers[event.type]?.(event.data);
  res.json({ received: true });
});

app.use(express.json());

app.post('/signup', async (req, res) => {
  const { email, password } = req.body ?? {};
  if (typeof email !== 'string' || typeof password !== 'string') return res.status(400).json({ error: 'email and password are required' });
  try {
    const user = await clerkClient.users.createUser({ emailAddress: [email], password });
    res.status(201).json({ id: user.id, email });
  } catch (error) {
    res.status([400, 422].includes(error.status) ? 400 : 502).json({ error: error.errors?.[0]?.message ?? 'could not sign up' });
  }
});

app.use('/api', clerkMiddleware({ authorizedParties: [APP_URL] }), signedIn);

app.get('/api/me', (req, res) => {
  const yards = db.prepare('SELECT yard_id AS id, role FROM memberships WHERE user_id = ? ORDER BY yard_id').all(req.userId);
  const horses = db.prepare('SELECT name, yard_id AS yardId FROM horses WHERE owner_id = ?').all(req.userId);
  res.json({ id: req.userId, yards, horses });
});

app.get('/api/yards/:yardId/horses', inYard, (req, res) => {
  res.json(db.prepare('SELECT id, name FROM horses WHERE yard_id = ?').all(req.params.yardId));
});

app.post('/api/yards/:yardId/horses', inYard, (req, res) => {
  const name = req.body?.name;
  if (typeof name !== 'string' || !name) return res.status(400).json({ error: 'name is required' });
  const added = db.prepare('INSERT INTO horses (yard_id, owner_id, name) VALUES (?, ?, ?)').run(req.params.yardId, req.userId, name);
  res.status(201).json({ id: added.lastInsertRowid, name });
});

app.listen(PORT, () => console.log(`listening on ${PORT}`));
