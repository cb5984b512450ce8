import { db } from "../db.js";
import { paddle } from "../paddle.js";
import { planFor } from "../plans.js";

const save = db.prepare(`
  INSERT INTO subscriptions (id, team_id, plan, status, ends_at, as_of)
  VALUES (@id, @teamId, @plan, @status, @endsAt, @asOf)
  ON CONFLICT (id) DO UPDATE
    SET plan = excluded.plan, status = excluded.status, ends_at = excluded.ends_at, as_of = excluded.as_of
    WHERE excluded.as_of >= subscriptions.as_of
`);

export default async function webhooks(app) {
  app.addContentTypeParser("application/json", { parseAs: "string" }, (request, raw, done) => done(null, raw));

  app.post("/paddle", async (request, reply) => {
    let event;
    try {
      event = await paddle.webhooks.unmarshal(
        request.body,
        process.env.PADDLE_WEBHOOK_SECRET,
        request.headers["paddle-signature"] ?? "",
      );
    } catch (error) {
      request.log.warn(error);
      return reply.code(401).send({ message: "Could not verify the notification" });
    }

    const subscription = event.data;
    const teamId = subscription.customData?.teamId;
    if (!event.eventType.startsWith("subscription.") || !teamId) return { handled: false };

    const priceId = subscription.items[0].price.id;
    const plan = planFor(priceId);
    if (!plan) {
      request.log.error({ priceId, subscription: subscription.id }, "price is not one of our plans");
      return reply.code(400).send({ message: "Unknown price" });
    }

    const change = subscription.scheduledChange;
    save.run({
      id: subscription.id,
      teamId,
      plan,
      status: subscription.status,
      endsAt: change?.action === "cancel" ? change.effectiveAt : null,
      asOf: Date.parse(event.occurredAt),
    });
    return { handled: true };
  });
}
