const express = require("express");
const twilio = require("twilio");

const PORT = process.env.PORT || 3000;
const PUBLIC_URL = process.env.PUBLIC_URL || `http://localhost:${PORT}`;
// Several copies can share a host name, so each keeps its hooks under its own prefix.
const HOOKS = `/hooks/${process.env.INSTANCE_ID || "outbox"}`;
const { TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN, TWILIO_FROM_NUMBER } = process.env;

const client = twilio(TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN);
const outbox = [];
const replies = [];
const FINAL = new Set(["delivered", "undelivered", "failed"]);

async function dispatch(entry) {
  try {
    const sent = await client.messages.create({
      from: TWILIO_FROM_NUMBER,
      to: entry.to,
      body: entry.body,
      statusCallback: `${PUBLIC_URL}/status`,
    });
    Object.assign(entry, { sid: sent.sid, status: sent.status, errorCode: null });
  } catch (err) {
    Object.assign(entry, { sid: null, status: "failed", errorCode: err.code ?? null });
  }
  return entry;
}

const hooks = express.Router();
hooks.use(express.urlencoded({ extended: false }));
hooks.use((req, res, next) => {
  const signature = req.get("x-twilio-signature") || "";
  if (twilio.validateRequest(TWILIO_AUTH_TOKEN, signature, PUBLIC_URL + req.originalUrl, req.body)) return next();
  res.sendStatus(403);
});

hooks.post("/status", (req, res) => {
  const entry = outbox.find((m) => m.sid === req.body.MessageSid);
  if (entry && !FINAL.has(entry.status)) {
    entry.status = req.body.MessageStatus;
    entry.errorCode = req.body.ErrorCode ? Number(req.body.ErrorCode) : null;
  }
  res.sendStatus(204);
});

hooks.post("/inbound", (req, res) => {
  if (!replies.some((r) => r.sid === req.body.MessageSid)) {
    replies.push({ sid: req.body.MessageSid, from: req.body.From, body: req.body.Body });
  }
  res.type("text/xml").send(new twilio.twiml.MessagingResponse().toString());
});

const app = express();
app.use(HOOKS, hooks);
app.use(express.json());

app.get("/health", (req, res) => res.json({ ok: true }));
app.get("/replies", (req, res) => res.json(replies));
app.get("/messages", (req, res) => res.json(outbox));

app.post("/messages", async (req, res) => {
  const { to, body } = req.body;
  if (!/^\+\d{8,15}$/.test(to) || typeof body !== "string" || !body) {
    return res.status(400).json({ error: "to (E.164) and body are required" });
  }
  const entry = { id: outbox.length + 1, to, body, sid: null, status: "new", errorCode: null };
  outbox.push(entry);
  await dispatch(entry);
  res.status(entry.sid ? 201 : 502).json(entry);
});

app.get("/messages/:id", (req, res) => {
  const entry = outbox[Number(req.params.id) - 1];
  return entry ? res.json(entry) : res.sendStatus(404);
});

app.post("/messages/:id/retry", async (req, res) => {
  const entry = outbox[Number(req.params.id) - 1];
  if (!entry) return res.sendStatus(404);
  if (!["failed", "undelivered"].includes(entry.status)) return res.status(409).json({ error: "message has not failed" });
  entry.status = "new";
  await dispatch(entry);
  res.status(entry.sid ? 200 : 502).json(entry);
});

app.listen(PORT);
