import { randomUUID } from 'node:crypto';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { Resend } from 'resend';

const resend = new Resend(process.env.RESEND_API_KEY);
const FROM = process.env.MAIL_FROM ?? 'Ferry status <status@example.com>';
const SITE_URL = process.env.SITE_URL ?? 'http://localhost:3000';
const STATUSES = ['delayed', 'suspended', 'running'];

const subscribers = new Map();
const incidents = new Map();

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function sendWithRetry(email, idempotencyKey) {
  for (let attempt = 1; attempt <= 3; attempt++) {
    const { error } = await resend.emails.send(email, { idempotencyKey });
    if (!error) return true;
    console.error(`mail to ${email.to} failed (attempt ${attempt}): ${error.name}`);
    if (attempt < 3) await sleep(500 * attempt);
  }
  return false;
}

// Safe to call again: whoever already has this notice doesn't get it twice.
async function announce(incident) {
  const result = { notified: 0, failed: 0 };
  for (const subscriber of subscribers.values()) {
    const email = {
      from: FROM,
      to: subscriber.email,
      subject: `[${incident.status}] ${incident.title}`,
      text: `${incident.message}\n\nUnsubscribe: ${SITE_URL}/unsubscribe/${subscriber.id}`,
    };
    const idempotencyKey = `incident/${incident.id}/${subscriber.id}`;
    if (await sendWithRetry(email, idempotencyKey)) result.notified++;
    else result.failed++;
  }
  return result;
}

const app = new Hono();
app.use('/admin/*', bearerAuth({ token: process.env.ADMIN_TOKEN }));

app.post('/subscribers', async (c) => {
  const email = String((await c.req.json()).email ?? '').trim().toLowerCase();
  if (!/^[^@\s]+@[^@\s]+\.[^@\s]+$/.test(email)) return c.json({ error: 'a valid email is required' }, 400);
  if (![...subscribers.values()].some((s) => s.email === email)) {
    const id = randomUUID();
    subscribers.set(id, { id, email });
  }
  return c.json({ subscribed: email }, 201);
});

app.get('/unsubscribe/:id', (c) => {
  subscribers.delete(c.req.param('id'));
  return c.text("You won't hear from us again.");
});

app.get('/incidents', (c) => c.json([...incidents.values()]));

app.post('/admin/incidents', async (c) => {
  const { title, message, status = 'delayed' } = await c.req.json();
  if (!title || !message || !STATUSES.includes(status)) {
    return c.json({ error: 'title, message and a known status are required' }, 400);
  }
  const incident = { id: randomUUID(), title, message, status, history: [] };
  incidents.set(incident.id, incident);
  return c.json({ id: incident.id, ...(await announce(incident)) }, 201);
});

app.patch('/admin/incidents/:id', async (c) => {
  const incident = incidents.get(c.req.param('id'));
  if (!incident) return c.json({ error: 'no such incident' }, 404);
  const { message = incident.message, status = incident.status } = await c.req.json();
  if (!message || !STATUSES.includes(status)) return c.json({ error: 'bad message or status' }, 400);
  if (message !== incident.message || status !== incident.status) {
    incident.history.push({ message: incident.message, status: incident.status });
    Object.assign(incident, { message, status });
  }
  return c.json({ id: incident.id, ...(await announce(incident)) });
});

// The "notify again" button, for when some mails failed or people subscribed late.
app.post('/admin/incidents/:id/notify', async (c) => {
  const incident = incidents.get(c.req.param('id'));
  if (!incident) return c.json({ error: 'no such incident' }, 404);
  return c.json({ id: incident.id, ...(await announce(incident)) });
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
