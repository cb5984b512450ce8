import { pbkdf2 } from "node:crypto";
import { writeFile } from "node:fs/promises";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import express from "express";
import nodemailer from "nodemailer";
import Stripe from "stripe";
import { bump, orders, remember } from "./lib/store.js";

const done = [];
const outbox = [];
const letters = [];
const app = express().use(express.json());
app.locals.names = [];

const guarded = (handler) => (request, response, next) => handler(request, response).catch(next);

const shop = express.Router();
shop.use(function shopkeeper(_request, _response, next) {
  next();
});
shop.post("/orders/:order_id", guarded(async (request, response) => {
  const { order_id: id } = request.params;
  orders.add(id, request.body.name);
  remember(id);
  app.locals.names.push(request.body.name);
  bump();
  await writeFile("orders.json", JSON.stringify({ [id]: request.body.name }));
  response.json(null);
}));
app.use("/api", express().use("/shop", shop));

async function finish(name) {
  await fetch("https://hooks.example.com/done", { method: "POST", body: JSON.stringify(name) });
  done.push(name);
}

app.post("/later/:how", ({ params: { how } }, response) => {
  response.json(null);
  if (how === "task") sleep(50_000).then(() => finish(how));
  if (how === "timer") setTimeout(finish, 50_000, how);
  if (how === "thread") setTimeout(() => setTimeout(finish, 20_000, how).unref(), 20_000);
  if (how === "busy") pbkdf2("a", "b", 100_000, 32, "sha256", () => finish(how));
  if (how === "poller") outbox.push(how);
  if (how === "interval") letters.push(how);
  if (how === "expiry") setTimeout(() => done.push(how), 86_400_000);
});

function drain() {
  done.push(...outbox.splice(0));
  setTimeout(drain, 45_000);
}
drain();
setInterval(() => done.push(...letters.splice(0)), 120_000);

app.post("/back-off", async (_request, response) => {
  for (;;) {
    const answer = await fetch("https://api.example.com/");
    if (answer.status !== 429) return response.json(answer.status);
    await sleep(answer.headers.get("retry-after") * 1000);
  }
});

app.post("/now", (_request, response) => response.json([Date.now() / 1000, new Date().getTime() / 1000]));

app.post("/call", async (_request, response) => {
  await fetch("http://plain.example.com/a?b=c");
  response.json((await new Stripe("sk_test_1").customers.create({ name: "Zoë" })).id);
});

app.post("/mail/:port", async ({ params }, response) => {
  const port = Number(params.port);
  const auth = { user: "shop", pass: "password" };
  const transport = nodemailer.createTransport({ host: "smtp.example.com", port, requireTLS: true, auth });
  const message = { from: "shop@example.com", to: "zoe@example.com", subject: "Reçu", text: "Merci\n.\nà bientôt" };
  response.json(await transport.sendMail(message).then(() => 250, (error) => error.responseCode));
});

app.post("/mongo", (_request, response) => {
  net.connect(27017, "cluster.example.com").on("error", () => response.json(null));
});

app.listen(process.env.PORT);
