import express from "express";
import { Webhook } from "svix";
import { onboard, pool } from "./onboarding.mjs";

const app = express();
const verifier = new Webhook(process.env.CLERK_WEBHOOK_SIGNING_SECRET);

app.post("/api/clerk", express.raw({ type: "application/json" }), async (req, res) => {
  let evt;
  try {
    verifier.verify(req.body.toString("utf8"), req.headers);
    evt = JSON.parse(req.body);
  } catch {
    return res.status(400).json({ error: "Could not verify webhook" });
  }
  if (evt.type !== "user.created") return res.json({ ignored: true });

  // Respond right away so Clerk doesn't time out
  res.status(200).json({ queued: true });
  onboard(evt.data).catch((err) => console.error("Onboarding failed", err));
});

app.get("/api/directory", async (_req, res) => {
  const { rows } = await pool.query("SELECT clerk_id, display_name FROM profiles ORDER BY display_name");
  res.json({ makers: rows });
});

app.get("/", (_req, res) => res.send("Makers Guild API"));

app.listen(process.env.PORT ?? 3000);
