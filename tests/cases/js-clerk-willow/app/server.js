import express from "express";
import { clerkMiddleware, getAuth } from "@clerk/express";
import { verifyWebhook } from "@clerk/express/webhooks";
import db from "./db.js";
import { removeSinger, saveSinger } from "./sync.js";

const VOICES = ["soprano", "alto", "tenor", "bass"];
const app = express();

app.get("/health", (_req, res) => res.send("ok"));

app.get("/avatars/:letters", (req, res) => {
  const letters = req.params.letters.replace(/[^\p{L}]/gu, "").slice(0, 2);
  res.type("image/svg+xml").send(
    `<svg xmlns="http://www.w3.org/2000/svg" width="96" height="96"><rect width="96" height="96" fill="#647"/>` +
      `<text x="48" y="60" font-size="36" text-anchor="middle" fill="#fff">${letters}</text></svg>`,
  );
});

app.post("/webhooks/clerk", express.raw({ type: "application/json" }), async (req, res) => {
  let event;
  try {
    event = await verifyWebhook(req);
  } catch {
    return res.status(400).send("bad signature");
  }
  if (event.type === "user.created" || event.type === "user.updated") saveSinger(event.data);
  if (event.type === "user.deleted") removeSinger(event.data.id);
  res.json({ received: true });
});

app.use("/api", clerkMiddleware(), express.json(), (req, res, next) => {
  const { userId } = getAuth(req);
  if (!userId) return res.status(401).json({ error: "Sign in first" });
  req.singer = db.prepare("SELECT * FROM singers WHERE clerk_id = ?").get(userId);
  if (!req.singer) return res.status(404).json({ error: "You are not on the roster" });
  next();
});

app.get("/api/me", (req, res) => res.json(req.singer));

app.patch("/api/me", (req, res) => {
  const { voice = req.singer.voice, shareEmail = req.singer.share_email } = req.body ?? {};
  if (voice !== null && !VOICES.includes(voice)) return res.status(400).json({ error: "Unknown voice part" });
  db.prepare("UPDATE singers SET voice = ?, share_email = ? WHERE clerk_id = ?").run(
    voice,
    shareEmail ? 1 : 0,
    req.singer.clerk_id,
  );
  res.json({ voice, shareEmail: Boolean(shareEmail) });
});

app.get("/api/roster", (_req, res) => {
  const rows = db.prepare("SELECT * FROM singers ORDER BY voice, name").all();
  res.json(rows.map((s) => ({ name: s.name, voice: s.voice, avatar: s.avatar, email: s.share_email ? s.email : null })));
});

app.listen(process.env.PORT || 3000);
