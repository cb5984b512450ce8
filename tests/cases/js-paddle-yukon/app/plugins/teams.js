import { randomBytes, randomUUID } from "node:crypto";
import { db } from "../db.js";
import { paddle } from "../paddle.js";
import { HEARTBEAT_LIMIT, currentSubscription, planOf, priceFor } from "../plans.js";

const body = (properties) => ({ body: { type: "object", required: Object.keys(properties), properties } });
const text = { type: "string", minLength: 1 };

async function authenticate(request, reply) {
  request.team = db.prepare("SELECT * FROM teams WHERE api_key = ?").get(request.headers["x-api-key"] ?? "");
  if (!request.team) return reply.code(401).send({ message: "Unknown API key" });
}

function health({ last_seen, every_minutes }) {
  if (last_seen === null) return "new";
  return Date.now() - last_seen > every_minutes * 60_000 ? "late" : "ok";
}

export default async function teams(app) {
  app.decorateRequest("team", null);

  app.post("/teams", { schema: body({ name: text }) }, async (request, reply) => {
    const team = { id: randomUUID(), name: request.body.name, apiKey: randomBytes(20).toString("hex") };
    db.prepare("INSERT INTO teams VALUES (@id, @name, @apiKey)").run(team);
    return reply.code(201).send(team);
  });

  app.get("/team", { onRequest: authenticate }, async ({ team }) => {
    const plan = planOf(team.id);
    const endsAt = currentSubscription(team.id)?.ends_at ?? null;
    return { name: team.name, plan, heartbeatLimit: HEARTBEAT_LIMIT[plan], endsAt };
  });

  app.post("/team/checkout", { onRequest: authenticate, schema: body({ plan: text }) }, async (request, reply) => {
    const priceId = priceFor(request.body.plan);
    if (!priceId) return reply.code(400).send({ message: "plan must be solo or crew" });
    if (currentSubscription(request.team.id)) return reply.code(409).send({ message: "Already subscribed" });
    const transaction = await paddle.transactions.create({
      items: [{ priceId, quantity: 1 }],
      customData: { teamId: request.team.id },
    });
    return reply.code(201).send({ transactionId: transaction.id });
  });

  app.post("/team/cancel", { onRequest: authenticate }, async (request, reply) => {
    const subscription = currentSubscription(request.team.id);
    if (!subscription) return reply.code(409).send({ message: "Not subscribed" });
    const updated = await paddle.subscriptions.cancel(subscription.id, { effectiveFrom: "next_billing_period" });
    return { endsAt: updated.scheduledChange?.effectiveAt ?? null };
  });

  app.post(
    "/heartbeats",
    { onRequest: authenticate, schema: body({ label: text, everyMinutes: { type: "integer", minimum: 1 } }) },
    async ({ team, body: { label, everyMinutes } }, reply) => {
      const used = db.prepare("SELECT COUNT(*) FROM heartbeats WHERE team_id = ?").pluck().get(team.id);
      if (used >= HEARTBEAT_LIMIT[planOf(team.id)]) return reply.code(402).send({ message: "Plan limit reached" });
      const id = randomUUID();
      db.prepare("INSERT INTO heartbeats VALUES (?, ?, ?, ?, NULL)").run(id, team.id, label, everyMinutes);
      return reply.code(201).send({ id, pingPath: `/ping/${id}` });
    },
  );

  app.get("/heartbeats", { onRequest: authenticate }, async ({ team }) =>
    db
      .prepare("SELECT * FROM heartbeats WHERE team_id = ? ORDER BY rowid")
      .all(team.id)
      .map((row) => ({ id: row.id, label: row.label, health: health(row) })),
  );

  app.get("/ping/:id", async (request, reply) => {
    const { changes } = db.prepare("UPDATE heartbeats SET last_seen = ? WHERE id = ?").run(Date.now(), request.params.id);
    return reply.code(changes ? 200 : 404).send({ ok: changes > 0 });
  });
}
