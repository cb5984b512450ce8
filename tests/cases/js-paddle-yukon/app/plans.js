import { db } from "./db.js";

export const HEARTBEAT_LIMIT = { free: 1, solo: 10, crew: 100 };

export const priceFor = (plan) => db.prepare("SELECT price_id FROM plans WHERE name = ?").pluck().get(plan);

export const planFor = (priceId) => db.prepare("SELECT name FROM plans WHERE price_id = ?").pluck().get(priceId);

export function currentSubscription(teamId) {
  return db
    .prepare(
      `SELECT * FROM subscriptions
       WHERE team_id = ? AND status IN ('active', 'trialing', 'past_due')
       ORDER BY as_of DESC`,
    )
    .get(teamId);
}

export const planOf = (teamId) => currentSubscription(teamId)?.plan ?? "free";
