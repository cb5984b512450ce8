# As idioms.yaml, for rewrites that depend on where the app keeps its state.

- name: better-sqlite3, two writes
  rule: unguarded_effect
  adds: db.transaction(() => {
  files:
    app.js: |
      const db = require('better-sqlite3')('app.db');
      db.exec('CREATE TABLE IF NOT EXISTS users (id TEXT, credits INT)');
      $express
        if (event.type === 'invoice.paid') {
          db.prepare('UPDATE users SET credits = credits + 5 WHERE id = ?').run(event.data.object.customer);
          await resend.emails.send({ to: event.data.object.customer_email });
        }
        res.json({ ok: true });
      });

- name: node:sqlite, prepared in an object
  rule: unguarded_effect
  adds: db.exec('ROLLBACK')
  files:
    db.js: |
      import { DatabaseSync } from 'node:sqlite';
      const db = new DatabaseSync('app.db');
      db.exec(`
        CREATE TABLE IF NOT EXISTS users (id TEXT, credits INT)
      `);
      export const queries = { credit: db.prepare('UPDATE users SET credits = credits + ? WHERE id = ?') };
    app.js: |
      import { queries } from './db.js';
      $express
        if (event.type === 'invoice.paid') {
          queries.credit.run(5, event.data.object.customer);
        }
        res.json({ ok: true });
      });

- name: pg pool, write and mail
  rule: unguarded_effect
  adds: await connection.query('COMMIT')
  files:
    schema.sql: CREATE TABLE users (id text, credits int);
    app.js: |
      const pool = new Pool();
      $express
        if (event.type === 'invoice.paid') {
          await pool.query('UPDATE users SET credits = credits + 5 WHERE id = $1', [event.data.object.customer]);
          await resend.emails.send({ to: event.data.object.customer_email });
        }
        res.json({ ok: true });
      });

- name: postgres.js
  rule: unguarded_effect
  adds: await sql.begin(async (tx) => {
  files:
    schema.sql: create table users (id text, credits int);
    route.ts: |
      const sql = postgres();
      $next
        if (event.type === "invoice.paid") {
          await sql`update users set credits = credits + 5 where id = ${event.data.object.customer}`;
        }
        return Response.json({});
      }

- name: drizzle with a journal
  rule: unguarded_effect
  adds: '"tag": "0001_processed_events"'
  files:
    drizzle/meta/_journal.json: '{"entries": [{"idx": 0, "when": 1, "tag": "0000_init"}]}'
    db/schema.ts: |
      import { integer, pgTable } from "drizzle-orm/pg-core";
      export const users = pgTable("users", { credits: integer("credits") });
    route.ts: |
      import { sql } from "drizzle-orm";
      import { db } from "./db";
      import { users } from "./db/schema";
      $next
        if (event.type === "invoice.paid") {
          await db.update(users).set({ credits: sql`${users.credits} + 5` });
        }
        return Response.json({});
      }

- name: psycopg in autocommit
  rule: unguarded_effect
  adds: "with conn.transaction():"
  files:
    schema.sql: CREATE TABLE users (id text, credits int);
    app.py: |
      conn = psycopg.connect(URL, autocommit=True)
      $flask
          if event["type"] == "invoice.paid":
              conn.execute("UPDATE users SET credits = credits + 5 WHERE id = %s", (event["data"]["object"]["customer"],))
          return ""

- name: helper with its own connection, then a mail
  rule: unguarded_effect
  adds: "if not is_new:"
  files:
    schema.sql: CREATE TABLE users (id text, credits int);
    store.py: |
      def credit(customer: str) -> None:
          with connect() as conn:
              conn.execute("UPDATE users SET credits = credits + 5 WHERE id = ?", (customer,))
    app.py: |
      from store import credit
      $flask
          if event["type"] == "invoice.paid":
              credit(event["data"]["object"]["customer"])
              resend.Emails.send({"to": event["data"]["object"]["customer_email"]})
          return ""

- name: a text after an update that is safe to repeat
  rule: unguarded_effect
  adds: "with connect() as conn:"
  files:
    schema.sql: CREATE TABLE orders (id text, total int);
    app.py: |
      $flask
          with connect() as conn:
              conn.execute("UPDATE orders SET total = 5 WHERE id = ?", (event["data"]["object"]["id"],))
          sms.messages.create(to=OWNER, body="Paid")
          return ""

- name: list of donations in a file
  rule: unguarded_effect
  adds: donations.some((entry) => entry.sessionId === session.id)
  files:
    app.js: |
      $express
        const session = event.data.object;
        const donations = JSON.parse(fs.readFileSync(FILE));
        donations.push({ sessionId: session.id, cents: session.amount_total });
        fs.writeFileSync(FILE, JSON.stringify(donations));
        res.json({ ok: true });
      });

- name: conflict clause with no constraint
  rule: unguarded_effect
  adds: processed_events
  files:
    schema.sql: CREATE TABLE gifts (id INTEGER PRIMARY KEY, payment_id TEXT);
    app.py: |
      $flask
          with connect() as conn:
              conn.execute("INSERT OR IGNORE INTO gifts (payment_id) VALUES (?)", (event["data"]["object"]["id"],))
          return ""

- name: sqlalchemy with alembic
  rule: unguarded_effect
  adds: down_revision = "a1"
  files:
    alembic/versions/a1.py: |
      revision = "a1"
      down_revision = None
    models.py: |
      class User(Base):
          credits: Mapped[int] = mapped_column()
    app.py: |
      from models import User
      $flask
          with Session() as session:
              session.get(User, event.data.object.customer).credits += 5
              session.commit()
          return ""

- name: flag checked, then set
  rule: check_then_act
  adds: AND shipped_at IS NULL
  files:
    app.js: |
      $express
        const { rows } = await pool.query('SELECT * FROM orders WHERE id = $1', [event.data.object.id]);
        if (rows[0].shipped_at) return res.end();
        await pool.query('UPDATE orders SET shipped_at = now() WHERE id = $1', [rows[0].id]);
        await pool.query('INSERT INTO parcels (order_id) VALUES ($1)', [rows[0].id]);
        res.end();
      });

- name: marker from a helper in another file
  rule: recorded_before_the_work
  adds: undoClaim(event.id)
  files:
    events.js: |
      export function claim(id) {
        return db.prepare('INSERT OR IGNORE INTO processed_events (id) VALUES (?)').run(id).changes;
      }
    app.js: |
      import { claim } from './events.js';
      $express
        if (!claim(event.id)) return res.end();
        const { error } = await resend.emails.send({ to: event.data.object.customer_email });
        if (error) return res.sendStatus(500);
        res.end();
      });

- name: marked paid in sql before the mail
  rule: recorded_before_the_work
  adds: SET status = 'pending'
  files:
    schema.sql: CREATE TABLE orders (id TEXT, status TEXT DEFAULT 'pending');
    app.js: |
      $express
        const done = await pool.query("UPDATE orders SET status = 'paid' WHERE id = $1 AND status = 'pending'", [event.data.object.id]);
        if (!done.rowCount) return res.end();
        await mailer.sendMail({ to: event.data.object.customer_email });
        res.end();
      });

- name: marked paid in a file before the mail
  rule: recorded_before_the_work
  adds: order["status"] = "pending"
  files:
    app.py: |
      NEW = {"status": "pending"}
      $flask
          orders = load()
          order = orders[event["data"]["object"]["id"]]
          if order["status"] != "paid":
              order["status"] = "paid"
              save(orders)
              resend.Emails.send({"to": order["email"]})
          return ""

- name: error middleware that answers 200
  rule: errors_answered_as_success
  adds: res.status(500)
  files:
    app.js: |
      $express
        await pool.query('UPDATE users SET pro = true');
        res.end();
      });
      app.use((err, req, res, next) => {
        res.json({ received: true });
      });

- name: answer in a finally
  rule: failure_suppressed
  removes: finally
  files:
    app.js: |
      $express
        try {
          await pool.query('UPDATE users SET pro = true');
        } finally {
          res.sendStatus(200);
        }
      });

- name: late events, sql behind a with
  rule: last_arrival_wins
  adds: INSERT INTO event_times
  files:
    schema.sql: CREATE TABLE subs (id TEXT, status TEXT);
    app.py: |
      $flask
          sub = event["data"]["object"]
          if event["type"] == "customer.subscription.updated":
              with connect() as conn:
                  conn.execute("UPDATE subs SET status = ? WHERE id = ?", (sub["status"], sub["id"]))
          elif event["type"] == "customer.subscription.deleted":
              with connect() as conn:
                  conn.execute("UPDATE subs SET status = 'canceled' WHERE id = ?", (sub["id"],))
          return ""

- name: late events, a map and a pattern
  rule: last_arrival_wins
  adds: newestEvents.set(data.id, timestamp)
  files:
    app.js: |
      app.post('/clerk', (req, res) => {
        const { type, data } = new Webhook(secret).verify(req.body, req.headers);
        if (type === 'user.updated') people.set(data.id, data.first_name);
        res.sendStatus(204);
      });

- name: late events, supabase
  rule: last_arrival_wins
  adds: .gt("newest", event.occurred_at)
  files:
    supabase/migrations/20260101000000_a.sql: create table subs (id text);
    supabase/functions/paddle-webhook/index.ts: |
      Deno.serve(async (req) => {
        const event = await req.json();
        if (event.event_type === "subscription.updated") {
          await supabase.from("subs").upsert({ id: event.data.id, status: event.data.status });
        }
        return new Response("ok");
      });

- name: late events, redis
  rule: last_arrival_wins
  adds: event-time
  files:
    app.py: |
      r = redis.Redis(decode_responses=True)
      @app.post("/webhooks/paddle")
      def paddle():
          event = request.get_json()
          if event["event_type"].startswith("subscription."):
              r.hset(event["data"]["id"], "status", event["data"]["status"])
          return ""

- name: late events, upsert that keeps the time
  rule: last_arrival_wins
  adds: WHERE excluded.changed_at >= subs.changed_at
  files:
    app.js: |
      $express
        const sub = event.data.object;
        db.prepare('INSERT INTO subs VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET status = excluded.status, changed_at = excluded.changed_at').run(sub.id, sub.status, event.created);
        res.end();
      });

- name: refund, sql in a helper
  rule: bad_news_unhandled
  topic: refund
  adds: SET status = 'refunded' WHERE id = ?
  files:
    orders.py: |
      def fulfil(session):
          if session["payment_status"] != "paid":
              return
          order_id = session["client_reference_id"]
          with connect() as conn:
              conn.execute("UPDATE orders SET status = 'paid' WHERE id = ? AND status = 'pending'", (order_id,))
          resend.Emails.send({"to": session["customer_email"]})
    app.py: |
      import stripe
      from orders import fulfil
      stripe.api_key = KEY
      $flask
          if event["type"] == "checkout.session.completed":
              fulfil(event["data"]["object"])
          return ""

- name: refund, record in a file
  rule: bad_news_unhandled
  topic: refund
  adds: user.pro = false
  files:
    app.js: |
      $express
        if (event.type !== 'payment_intent.succeeded') return res.end();
        const intent = event.data.object;
        const users = load();
        const user = users[intent.metadata.user];
        if (!user || user.pro) return res.end();
        user.pro = true;
        save(users);
        res.end();
      });

- name: refund, a helper that nothing calls
  rule: bad_news_unhandled
  topic: refund
  adds: revokeLicence(event.data.object.payment_intent)
  files:
    licences.js: |
      function grantLicence(paymentIntentId) { licences.add(paymentIntentId); }
      function revokeLicence(paymentIntentId) { licences.delete(paymentIntentId); }
      module.exports = { grantLicence };
    app.js: |
      const { grantLicence } = require('./licences');
      $express
        switch (event.type) {
          case 'payment_intent.succeeded':
            grantLicence(event.data.object.id);
        }
        res.end();
      });

- name: refund, a table of handlers
  rule: bad_news_unhandled
  topic: refund
  adds: '"charge.refunded": '
  files:
    app.py: |
      import stripe
      stripe.api_key = KEY
      def on_paid(session):
          Order.objects.filter(pk=session.client_reference_id, status="pending").update(status="paid")
      HANDLERS = {
          "checkout.session.completed": on_paid,
      }
      $flask
          if handler := HANDLERS.get(event.type):
              handler(event.data.object)
          return ""

- name: refund under a name that never comes
  rule: unknown_event_type
  adds: '@on("charge.refunded")'
  files:
    app.py: |
      from events import HANDLERS
      $flask
          HANDLERS[event.type](event.data.object)
          return ""
    events.py: |
      HANDLERS = {}
      @on("payment_intent.refunded")
      def revoke(charge):
          paid.discard(charge.payment_intent)

- name: cancellation only logged, supabase
  rule: bad_news_unhandled
  topic: cancellation
  adds: "update({ plan: \"free\" })"
  files:
    schema.sql: create table profiles (id text, plan text default 'free');
    route.ts: |
      const checkout = { mode: "subscription" };
      $next
        switch (event.type) {
          case "checkout.session.completed": {
            const session = event.data.object as Stripe.Checkout.Session;
            await supabase.from("profiles").update({ plan: "pro" }).eq("id", session.client_reference_id);
            break;
          }
          case "customer.subscription.deleted":
            console.log("ended");
            break;
        }
        return Response.json({});
      }

- name: cancellation kept out by a list
  rule: filtered_out
  adds: "'customer.subscription.deleted']"
  files:
    app.js: |
      const RELEVANT = new Set(['customer.subscription.updated']);
      $express
        if (!RELEVANT.has(event.type)) return res.end();
        plans.set(event.data.object.id, event.type !== 'customer.subscription.deleted');
        res.end();
      });

- name: bounce, flag in a django query
  rule: bad_news_unhandled
  topic: bounced
  adds: Reader.objects.filter(email=event["data"]["to"][0]).update(subscribed=False)
  files:
    views.py: |
      from django.http import HttpResponse
      def issue(request):
          for reader in Reader.objects.filter(subscribed=True):
              resend.Emails.send({"to": reader.email})
      def webhook(request):
          event = Webhook(SECRET).verify(request.body, request.headers)
          if event["type"] == "email.delivered":
              Receipt.objects.create(email_id=event["data"]["email_id"])
          return HttpResponse()

- name: complaint, flag in a filter
  rule: bad_news_unhandled
  topic: complained
  adds: person.unsubscribed = true
  files:
    app.js: |
      const readers = [];
      app.post('/issues', async (req, res) => {
        for (const reader of readers.filter((r) => !r.unsubscribed)) await resend.emails.send({ to: reader.email });
        res.end();
      });
      app.post('/webhook', (req, res) => {
        const event = new Webhook(secret).verify(req.body, req.headers);
        if (event.type === 'email.delivered') delivered.add(event.data.email_id);
        res.end();
      });

- name: bounce of a type that never comes
  rule: unknown_event_type
  adds: Permanent
  files:
    app.js: |
      app.post('/webhook', (req, res) => {
        const event = new Webhook(secret).verify(req.body, req.headers);
        if (event.type === 'email.bounced' && event.data.bounce.type === 'hard') blocked.add(event.data.to[0]);
        res.end();
      });

- name: bounce for a list of recipients
  rule: recipient_misread
  adds: event["data"].get("to")[0]
  files:
    app.py: |
      @app.post("/webhook")
      def webhook():
          event = Webhook(SECRET).verify(request.data, request.headers)
          if event["type"] == "email.bounced":
              blocked.add(event["data"].get("email"))
          return ""

- name: stop, flag in a sqlalchemy query
  rule: stop_unhandled
  adds: '.update({"opted_in": False})'
  files:
    app.py: |
      @app.post("/alerts")
      def alerts():
          for member in db.session.scalars(db.select(Member).filter_by(opted_in=True)):
              sms.messages.create(to=member.phone, body="Rain")
          db.session.commit()
      @app.post("/sms")
      def inbound():
          db.session.add(Reply(sid=request.form["MessageSid"], text=request.form["Body"]))
          db.session.commit()
          return ""

- name: stop in the wrong case
  rule: stop_unhandled
  adds: ("stop", "quit")
  files:
    app.py: |
      from twilio.twiml.messaging_response import MessagingResponse
      @app.post("/sms")
      def inbound():
          word = request.form["Body"].strip().lower()
          if word in ("STOP", "QUIT"):
              members[request.form["From"]]["active"] = False
          return str(MessagingResponse())

- name: stop beside the app's own word
  rule: stop_unhandled
  adds: "case 'stop':"
  files:
    app.js: |
      const { MessagingResponse } = require('twilio').twiml;
      app.post('/sms', (req, res) => {
        switch (req.body.Body.toLowerCase()) {
          case 'leave':
            members.delete(req.body.From);
        }
        res.send(new MessagingResponse().toString());
      });

- name: method that takes keywords
  rule: unguarded_effect
  adds: event_id=event["id"]
  files:
    schema.sql: CREATE TABLE w (id text);
    wallet.py: |
      class Wallet:
          def __init__(self, conn):
              self.conn = conn
          def credit(self, user, cents):
              self.conn.execute("UPDATE w SET cents = cents + ? WHERE id = ?", (cents, user))
              self.conn.commit()
    app.py: |
      from wallet import Wallet
      wallet = Wallet(connect())
      $flask
          if event["type"] == "payment_intent.succeeded":
              intent = event["data"]["object"]
              wallet.credit(user=intent["customer"], cents=intent["amount"])
          return "", 200

- name: django handler from a table
  rule: unguarded_effect
  adds: get_or_create(id=invoice.id)
  files:
    shop/migrations/0001_initial.py: ""
    shop/models.py: |
      from django.db import models
      class Wallet(models.Model):
          cents = models.IntegerField()
    shop/views.py: |
      from django.http import HttpResponse
      from .models import Wallet
      def paid(invoice):
          Wallet.objects.filter(pk=invoice.customer).update(cents=F("cents") + 5)
      HANDLERS = {"invoice.paid": paid}
      def webhook(request):
          event = stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], SECRET)
          handler = HANDLERS.get(event.type)
          if handler:
              handler(event.data.object)
          return HttpResponse()

- name: fastapi handler with no request
  rule: unguarded_effect
  adds: "request: Request, event"
  files:
    schema.sql: CREATE TABLE w (id text);
    app.py: |
      from fastapi import FastAPI, Request, Depends
      async def verified(request: Request):
          return Webhook(SECRET).verify(await request.body(), dict(request.headers))
      @app.post("/webhooks/resend")
      def hook(event: dict = Depends(verified), db=Depends(get_db)):
          if event["type"] == "email.delivered":
              db.execute("UPDATE w SET n = n + 1")
              db.commit()
          return {"ok": True}

- name: refund, handlers by decorator
  rule: bad_news_unhandled
  topic: refund
  adds: paid.discard(intent.id)
  files:
    app.py: |
      from events import HANDLERS
      stripe.api_key = KEY
      $flask
          HANDLERS[event.type](event.data.object)
          return ""
    events.py: |
      HANDLERS = {}
      @on("payment_intent.succeeded")
      def unlock(intent):
          paid.add(intent.id)

- name: bounce, status in a plucked query
  rule: bad_news_unhandled
  topic: bounced
  adds: update readers set status = 'bounced' where email = ?
  files:
    app.js: |
      db.exec("create table readers (email text, status text default 'active')");
      app.post('/issues', async (req, res) => {
        for (const to of db.prepare("select email from readers where status = 'active'").pluck().all()) await resend.emails.send({ to });
      });
      app.post('/webhook', (req, res) => {
        const event = new Webhook(secret).verify(req.body, req.headers);
        if (event.type === 'email.delivered') delivered.add(event.data.email_id);
        res.end();
      });

- name: asyncpg connection
  rule: unguarded_effect
  adds: "async with conn.transaction():"
  files:
    schema.sql: CREATE TABLE users (id text, credits int);
    app.py: |
      import asyncpg
      $fastapi
          async with pool.acquire() as conn:
              await conn.execute("UPDATE users SET credits = credits + 5 WHERE id = $1", event.data.object.customer)
          return {}

- name: sqlite3 in autocommit
  rule: unguarded_effect
  adds: conn.execute("BEGIN IMMEDIATE")
  files:
    schema.sql: CREATE TABLE users (id text, credits int);
    app.py: |
      $flask
          conn = sqlite3.connect("app.db", isolation_level=None)
          conn.execute("UPDATE users SET credits = credits + 5 WHERE id = ?", (event.data.object.customer,))
          return ""
