import { randomInt, randomUUID } from 'node:crypto';

const LIFETIME_MS = 10 * 60_000;
const COOLDOWN_MS = 5 * 60_000;
const MAX_TRIES = 5;
const codes = new Map();
const sessions = new Map();

export function coolingDown(email) {
  const entry = codes.get(email);
  return Boolean(entry) && Date.now() - entry.issuedAt < COOLDOWN_MS;
}

export function issue(email) {
  const code = String(randomInt(100000, 1000000));
  codes.set(email, { code, issuedAt: Date.now(), tries: 0 });
  return code;
}

export function withdraw(email) {
  codes.delete(email);
}

export function redeem(email, code) {
  const entry = codes.get(email);
  if (!entry || Date.now() - entry.issuedAt > LIFETIME_MS) return null;
  if (++entry.tries > MAX_TRIES || entry.code !== code) return null;
  codes.delete(email);
  const token = randomUUID();
  sessions.set(token, email);
  return token;
}

export const whoIs = (token) => sessions.get(token);
