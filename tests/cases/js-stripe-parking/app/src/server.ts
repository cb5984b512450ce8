import { serve } from "@hono/node-server";
import { zValidator } from "@hono/zod-validator";
import { Hono } from "hono";
import { z } from "zod";
import { charge } from "./billing";

type Permit = { number: number; registration: string; days: number; validUntil: string; paymentId: string };

const DAY_RATE = 450;
const permits: Permit[] = [];

const permitInput = z.object({
  registration: z.string().min(2).transform((s) => s.toUpperCase()),
  days: z.number().int().min(1).max(30),
  paymentMethod: z.string().startsWith("pm_"),
});

const app = new Hono()
  .get("/permits", (c) => c.json(permits))
  .post("/permits", zValidator("json", permitInput), async (c) => {
    const { registration, days, paymentMethod } = c.req.valid("json");
    const result = await charge(days * DAY_RATE, paymentMethod, `Visitor permit ${registration}`);
    if (!result.ok) return c.json({ error: result.reason }, result.status);

    const validUntil = new Date(Date.now() + days * 86_400_000).toISOString();
    const permit = { number: 1001 + permits.length, registration, days, validUntil, paymentId: result.paymentId };
    permits.push(permit);
    return c.json(permit, 201);
  })
  .get("/warden/:registration", (c) => {
    const registration = c.req.param("registration").toUpperCase();
    return c.json({ allowed: permits.some((p) => p.registration === registration && new Date(p.validUntil) > new Date()) });
  });

serve({ fetch: app.fetch, port: Number(process.env.PORT ?? 3000) });
