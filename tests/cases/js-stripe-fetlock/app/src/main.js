import { randomUUID } from "node:crypto";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { chargeVisit, stripe } from "./charge.js";
import { many, one, run } from "./db.js";

const JOBS = { trim: 3500, fronts: 6500, full_set: 9500 };
const app = new Hono();

app.get("/prices", (c) => c.json(JOBS));
app.use("*", bearerAuth({ token: process.env.FARRIER_TOKEN }));

app.post("/owners", async (c) => {
  const { name, email, paymentMethod } = await c.req.json();
  if (!name || !email || !paymentMethod) return c.json({ error: "name, email, paymentMethod" }, 400);
  const customer = await stripe.customers.create({ name, email });
  const card = await stripe.paymentMethods.attach(paymentMethod, { customer: customer.id });
  return c.json(one("insert into owners (name, email, customer, card) values (?, ?, ?, ?) returning id, name", name, email, customer.id, card.id), 201);
});

app.put("/owners/:id/card", async (c) => {
  const owner = one("select * from owners where id = ?", c.req.param("id"));
  if (!owner) return c.notFound();
  const card = await stripe.paymentMethods.attach((await c.req.json()).paymentMethod, { customer: owner.customer });
  run("update owners set card = ? where id = ?", card.id, owner.id);
  return c.json({ ok: true });
});

app.post("/visits", async (c) => {
  const { ownerId, horse, job } = await c.req.json();
  if (!Object.hasOwn(JOBS, job) || !horse) return c.json({ error: "horse and job" }, 400);
  if (!one("select 1 from owners where id = ?", ownerId ?? 0)) return c.notFound();
  // every sixth visit is a tenner off
  const { n } = one("select count(*) n from visits where owner_id = ?", ownerId);
  const pence = JOBS[job] - (n % 6 === 5 ? 1000 : 0);
  return c.json(one("insert into visits (ref, owner_id, horse, job, pence) values (?, ?, ?, ?, ?) returning *", randomUUID(), ownerId, horse, job, pence), 201);
});

app.get("/visits", (c) => c.json(many("select * from visits order by id")));

app.get("/due", (c) =>
  c.json(many("select horse, owner_id, max(day) last from visits group by 1, 2 having last < date('now', '-42 days')")),
);

const charging = new Set();

app.post("/visits/:id/charge", async (c) => {
  const visit = one("select * from visits where id = ?", c.req.param("id"));
  if (!visit) return c.notFound();
  if (visit.paid || charging.has(visit.id)) return c.json({ error: "paid or being paid" }, 409);
  charging.add(visit.id);
  try {
    const intent = await chargeVisit(visit, one("select * from owners where id = ?", visit.owner_id));
    if (intent.status !== "succeeded") return c.json({ error: "not paid" }, 402);
    return c.json(one("update visits set paid = 1, payment = ? where id = ? returning *", intent.id, visit.id));
  } catch (err) {
    return c.json({ error: err.message }, err.type === "StripeCardError" ? 402 : 502);
  } finally {
    charging.delete(visit.id);
  }
});

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) }, ({ port }) => {
  console.log(`fetlock on ${port}`);
});
