import { db } from "../db.js";
import { paddle } from "../paddle.js";
import { priceFor } from "../plans.js";

export default async function admin(app) {
  app.addHook("onRequest", async (request, reply) => {
    const secret = process.env.ADMIN_SECRET;
    if (!secret || request.headers["x-admin-secret"] !== secret) return reply.code(401).send({ message: "Admins only" });
  });

  app.get("/plans", async () => db.prepare("SELECT name, price_id AS priceId FROM plans").all());

  // Sets what new subscribers pay. Existing ones stay on the price they signed up at.
  app.put(
    "/plans/:plan",
    { schema: { body: { type: "object", required: ["priceId"], properties: { priceId: { type: "string" } } } } },
    async (request, reply) => {
      if (!priceFor(request.params.plan)) return reply.code(404).send({ message: "No such plan" });
      const price = await paddle.prices.get(request.body.priceId);
      if (!price.billingCycle) return reply.code(400).send({ message: "The price must be recurring" });
      db.prepare("UPDATE plans SET price_id = ? WHERE name = ?").run(price.id, request.params.plan);
      return { name: request.params.plan, priceId: price.id };
    },
  );
}
