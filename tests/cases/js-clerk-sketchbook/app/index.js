import { createClerkClient } from '@clerk/backend';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { cors } from 'hono/cors';
import { requireUser } from './auth.js';

const clerk = createClerkClient({ secretKey: process.env.CLERK_SECRET_KEY });
const sketches = new Map();
let nextId = 1;

const app = new Hono();
app.get('/health', (c) => c.text('ok'));
app.use('/api/*', cors({ origin: process.env.WEB_ORIGIN, credentials: true }), requireUser);

const mine = (c) => [...sketches.values()].filter((s) => s.owner === c.get('userId'));
const find = (c) => mine(c).find((s) => s.id === Number(c.req.param('id')));
const readBody = (c) => c.req.json().catch(() => ({}));

app.get('/api/me', async (c) => {
  const user = await clerk.users.getUser(c.get('userId'));
  return c.json({ id: user.id, name: user.fullName, sketches: mine(c).length });
});

app.get('/api/sketches', (c) => c.json(mine(c)));

app.post('/api/sketches', async (c) => {
  const { title, strokes = [] } = await readBody(c);
  if (typeof title !== 'string' || !title.trim()) return c.json({ message: 'A title is required' }, 422);
  if (!Array.isArray(strokes)) return c.json({ message: 'strokes must be a list' }, 422);
  const sketch = { id: nextId++, owner: c.get('userId'), title: title.trim(), strokes };
  sketches.set(sketch.id, sketch);
  return c.json(sketch, 201);
});

app.get('/api/sketches/:id', (c) => {
  const sketch = find(c);
  return sketch ? c.json(sketch) : c.notFound();
});

app.patch('/api/sketches/:id', async (c) => {
  const sketch = find(c);
  if (!sketch) return c.notFound();
  const { title, strokes } = await readBody(c);
  if (typeof title === 'string' && title.trim()) sketch.title = title.trim();
  if (Array.isArray(strokes)) sketch.strokes = strokes;
  return c.json(sketch);
});

app.delete('/api/sketches/:id', (c) => {
  const sketch = find(c);
  if (!sketch) return c.notFound();
  sketches.delete(sketch.id);
  return c.body(null, 204);
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 8787) });
