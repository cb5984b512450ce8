import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { coolingDown, issue, redeem, whoIs, withdraw } from './codes.js';
import { sendCode } from './mail.js';

const app = new Hono();
const tools = [
  { id: 'drill', name: 'Hammer drill', borrower: null },
  { id: 'ladder', name: 'Three-metre ladder', borrower: null },
];

const bodyOf = (c) => c.req.json().catch(() => ({}));
const clean = (email) => String(email ?? '').trim().toLowerCase();

app.post('/auth/code', async (c) => {
  const email = clean((await bodyOf(c)).email);
  if (!email.includes('@')) return c.json({ error: 'Enter your email address' }, 400);
  if (coolingDown(email)) return c.json({ error: 'We just sent you a code. Wait five minutes.' }, 429);
  try {
    await sendCode(email, issue(email));
  } catch (error) {
    console.error(error);
    withdraw(email);
    return c.json({ error: 'We could not send the code. Try again.' }, 502);
  }
  return c.json({ sent: true });
});

app.post('/auth/verify', async (c) => {
  const { email, code } = await bodyOf(c);
  const token = redeem(clean(email), String(code));
  return token ? c.json({ token }) : c.json({ error: 'Wrong or expired code' }, 401);
});

app.get('/tools', (c) => c.json(tools.map(({ id, name, borrower }) => ({ id, name, available: !borrower }))));

app.post('/tools/:id/borrow', (c) => {
  const email = whoIs(c.req.header('authorization')?.replace('Bearer ', ''));
  if (!email) return c.json({ error: 'Sign in first' }, 401);
  const tool = tools.find(({ id }) => id === c.req.param('id'));
  if (!tool) return c.json({ error: 'No such tool' }, 404);
  if (tool.borrower) return c.json({ error: 'Already on loan' }, 409);
  tool.borrower = email;
  return c.json(tool);
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
