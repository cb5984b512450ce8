# Each entry: a fault as people write it, the rule that must see it, and text that a rewrite must produce.
# `$express`, `$flask` and the like stand for the openings in support.py.

- name: header that never comes, python helper
  rule: unstable_event_key
  adds: event["id"]
  files:
    app.py: |
      $flask
          delivery_id = request.headers.get("X-Request-Id")
          if delivery_id in seen:
              return ""
          seen.add(delivery_id)
          users[event["data"]["object"]["customer"]]["credits"] += 5
          return ""

- name: redis key that expires
  rule: short_memory
  adds: 7 * 24
  files:
    app.js: |
      $express
        if (!(await redis.set(`evt:${event.id}`, '1', { NX: true, EX: 60 * 10 }))) return res.json({ ok: true });
        await redis.incrBy('credits', 5);
        res.json({ ok: true });
      });

- name: insert or ignore, unread
  rule: claim_ignored
  adds: if not inserted.rowcount
  files:
    app.py: |
      $flask
          with connect() as conn:
              conn.execute("INSERT OR IGNORE INTO events (id) VALUES (?)", (event["id"],))
              conn.execute("UPDATE users SET credits = credits + 5 WHERE id = ?", (event["data"]["object"]["customer"],))
          return ""

- name: pg increment in another file
  rule: unguarded_effect
  adds: insert into processed_events (id) values ($1)
  files:
    schema.sql: |
      create table users (id text primary key, credits int);
    wallet.js: |
      const pool = require('./pool');
      async function topUp(customer, amount) {
        await pool.query('update users set credits = credits + $1 where id = $2', [amount, customer]);
      }
      module.exports = { topUp };
    app.js: |
      const wallet = require('./wallet');
      $express
        if (event.type === 'invoice.paid') {
          await wallet.topUp(event.data.object.customer, 5);
        }
        res.json({ ok: true });
      });

- name: prisma increment
  rule: unguarded_effect
  adds: model ProcessedEvent
  files:
    prisma/schema.prisma: |
      model User {
        id      String @id
        credits Int
      }
    app/api/webhook/route.ts: |
      $next
        if (event.type === "invoice.paid") {
          const invoice = event.data.object;
          await prisma.user.update({ where: { id: invoice.customer }, data: { credits: { increment: 5 } } });
        }
        return Response.json({ ok: true });
      }

- name: json file balance
  rule: unguarded_effect
  adds: processedEvents
  files:
    app.js: |
      $express
        const users = load();
        const user = users[event.data.object.customer];
        user.credits += 5;
        fs.writeFileSync('users.json', JSON.stringify(users));
        res.json({ ok: true });
      });

- name: sqlalchemy balance
  rule: unguarded_effect
  adds: class ProcessedEvent(db.Model)
  files:
    app.py: |
      class User(db.Model):
          id = db.Column(db.String, primary_key=True)
      db.create_all()
      $flask
          if event["type"] == "invoice.paid":
              user = db.session.get(User, event["data"]["object"]["customer"])
              user.credits += 5
              db.session.commit()
          return ""

- name: dedupe in memory beside a database
  rule: forgotten_on_restart
  adds: INSERT INTO processed_events
  files:
    app.js: |
      const seen = new Set();
      db.exec('CREATE TABLE users (id TEXT, credits INTEGER)');
      $express
        if (seen.has(event.id)) return res.json({ ok: true });
        db.prepare('UPDATE users SET credits = credits + 5 WHERE id = ?').run(event.data.object.customer);
        seen.add(event.id);
        res.json({ ok: true });
      });

- name: checked but never recorded
  rule: never_recorded
  adds: handled.add(event["id"])
  files:
    app.py: |
      handled = set()
      $flask
          if event["id"] in handled:
              return ""
          users[event["data"]["object"]["customer"]]["credits"] += 5
          return ""

- name: select then insert
  rule: check_then_act
  adds: with webhook_lock
  files:
    app.py: |
      $flask
          if Processed.query.get(event["id"]):
              return ""
          resend.Emails.send({"to": "a@example.com"})
          db.session.add(Processed(id=event["id"]))
          return ""

- name: answer first
  rule: answered_before_the_work
  adds: status(500)
  files:
    app.js: |
      async function fulfil(session) {
        await pool.query('update orders set paid = true where id = $1', [session.id]);
      }
      $express
        res.json({ ok: true });
        try {
          await fulfil(event.data.object);
        } catch (err) {
          console.error(err);
        }
      });

- name: floating promise
  rule: answered_before_the_work
  adds: await fulfil(event.data.object)
  files:
    app.js: |
      async function fulfil(session) {
        await pool.query('update orders set paid = true where id = $1', [session.id]);
      }
      $express
        fulfil(event.data.object).catch(console.error);
        res.json({ ok: true });
      });

- name: background task
  rule: answered_before_the_work
  adds: await run_in_threadpool(fulfil, event
  files:
    app.py: |
      def fulfil(event):
          orders[event["data"]["object"]["id"]] = "paid"
      $fastapi
          tasks.add_task(fulfil, event)
          return {}

- name: marker committed first
  rule: recorded_before_the_work
  adds: DELETE FROM processed_events
  files:
    app.js: |
      $express
        const { rowCount } = await pool.query('INSERT INTO processed_events (id) VALUES ($1) ON CONFLICT DO NOTHING', [event.id]);
        if (!rowCount) return res.json({ ok: true });
        await resend.emails.send({ to: 'a@example.com' });
        res.json({ ok: true });
      });

- name: marker set by a helper
  rule: recorded_before_the_work
  adds: seen.delete(event.id)
  files:
    app.js: |
      const seen = new Set();
      function firstTime(id) {
        if (seen.has(id)) return false;
        seen.add(id);
        return true;
      }
      $express
        if (!firstTime(event.id)) return res.json({ ok: true });
        await resend.emails.send({ to: 'a@example.com' });
        res.json({ ok: true });
      });

- name: supabase error dropped
  rule: database_error_ignored
  adds: if (error)
  files:
    app/api/webhook/route.ts: |
      $next
        await supabase.from("orders").update({ paid: true }).eq("id", event.data.object.id);
        return Response.json({ ok: true });
      }

- name: subscription copied, next
  rule: last_arrival_wins
  adds: await stripe.subscriptions.retrieve(
  files:
    app/api/webhook/route.ts: |
      $next
        switch (event.type) {
          case "customer.subscription.updated":
          case "customer.subscription.deleted": {
            const sub = event.data.object as Stripe.Subscription;
            await prisma.team.update({ where: { id: sub.customer }, data: { status: sub.status } });
          }
        }
        return Response.json({ ok: true });
      }

- name: paddle subscription copied
  rule: last_arrival_wins
  adds: paddle.subscriptions.get(
  files:
    app.js: |
      app.post('/paddle', express.raw({ type: '*/*' }), async (req, res) => {
        const event = await paddle.webhooks.unmarshal(req.body.toString(), secret, req.get('paddle-signature'));
        if (event.eventType.startsWith('subscription.')) {
          await prisma.team.update({ where: { id: event.data.id }, data: { status: event.data.status } });
        }
        res.json({ ok: true });
      });

- name: unsigned clerk, next
  rule: no_verification
  adds: new Webhook(process.env.CLERK_WEBHOOK_SECRET!).verify(rawBody
  files:
    app/api/clerk/route.ts: |
      export async function POST(req: Request) {
        const event = await req.json();
        if (event.type === "user.deleted") await prisma.user.delete({ where: { clerkId: event.data.id } });
        return Response.json({ ok: true });
      }

- name: unsigned paddle, express
  rule: no_verification
  adds: req.rawBody = raw
  files:
    app.js: |
      const express = require('express');
      const app = express();
      app.use(express.json());
      app.post('/paddle', (req, res) => {
        const event = req.body;
        if (event.event_type === 'transaction.completed') orders[event.data.id] = 'paid';
        res.json({ ok: true });
      });

- name: unsigned github, django
  rule: no_verification
  adds: hmac.compare_digest
  files:
    views.py: |
      import json
      from django.http import JsonResponse
      def github_webhook(request):
          event = json.loads(request.body)
          Issue.objects.create(title=event["issue"]["title"])
          return JsonResponse({})

- name: verified only with a header
  rule: optional_verification
  removes: json.loads
  files:
    app.py: |
      @app.post("/webhook")
      def webhook():
          signature = request.headers.get("Stripe-Signature")
          if signature:
              event = stripe.Webhook.construct_event(request.data, signature, SECRET)
          else:
              event = json.loads(request.data)
          orders[event["data"]["object"]["id"]] = "paid"
          return ""

- name: paddle check not awaited
  rule: verdict_unread
  adds: await paddle.webhooks.isSignatureValid
  files:
    app.js: |
      app.post('/paddle', (req, res) => {
        if (!paddle.webhooks.isSignatureValid(req.body, secret, req.get('paddle-signature'))) return res.sendStatus(400);
        res.json({ ok: true });
      });

- name: replayable signature
  rule: stale_signature_accepted
  adds: abs(time.time() - int(ts)) > 300
  files:
    app.py: |
      import hmac
      def genuine(header, body):
          ts, h1 = (part.split("=")[1] for part in header.split(";"))
          expected = hmac.new(SECRET, f"{ts}:".encode() + body, "sha256").hexdigest()
          return hmac.compare_digest(expected, h1)
      @app.post("/paddle")
      def paddle():
          if not genuine(request.headers["Paddle-Signature"], request.data):
              abort(400)
          return ""

- name: stringified body, next
  rule: reserialised_body
  adds: const rawBody = await req.text()
  files:
    app/api/resend/route.ts: |
      export async function POST(req: Request) {
        const payload = await req.json();
        new Webhook(secret).verify(JSON.stringify(payload), { "svix-signature": req.headers.get("svix-signature") });
        return Response.json({ ok: true });
      }

- name: fastify parses first
  rule: reserialised_body
  adds: addContentTypeParser
  files:
    app.js: |
      const fastify = require('fastify')();
      fastify.post('/stripe', async (request, reply) => {
        const event = stripe.webhooks.constructEvent(JSON.stringify(request.body), request.headers['stripe-signature'], secret);
        return reply.send({ ok: true });
      });

- name: next pages parser left on
  rule: body_parser_left_on
  adds: "bodyParser: false"
  files:
    pages/api/stripe.js: |
      import { stripe } from '../../lib/stripe';
      export default async function handler(req, res) {
        const event = stripe.webhooks.constructEvent(req.body, req.headers['stripe-signature'], secret);
        res.json({ ok: true });
      }

- name: api key as signing secret
  rule: wrong_secret
  adds: STRIPE_WEBHOOK_SECRET
  files:
    app.py: |
      import os
      KEY = os.environ["STRIPE_SECRET_KEY"]
      @app.post("/webhook")
      def webhook():
          stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], KEY)
          return ""

- name: misspelt cancellation
  rule: unknown_event_type
  adds: customer.subscription.deleted
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.canceled":
              users[event["data"]["object"]["customer"]]["plan"] = "free"
          return ""

- name: cancellation left out of a set
  rule: bad_news_unhandled
  adds: '"customer.subscription.deleted"'
  files:
    app.py: |
      WANTED = {"customer.subscription.created", "customer.subscription.updated"}
      $flask
          if event["type"] in WANTED:
              users[event["data"]["object"]["customer"]]["status"] = event["data"]["object"]["status"]
          return ""

- name: bounce only logged
  rule: bad_news_unhandled
  adds: '"email.bounced"'
  files:
    app.py: |
      @app.post("/webhooks/resend")
      def events():
          event = Webhook(SECRET).verify(request.data, request.headers)
          if event["type"] == "email.bounced":
              print("bounced")
          elif event["type"] == "email.complained":
              blocked.add(event["data"]["to"][0])
          return ""

- name: django seats
  rule: quantity_added
  adds: update(seats=quantity)
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.updated":
              quantity = event["data"]["object"]["items"]["data"][0]["quantity"]
              Team.objects.filter(id=1).update(seats=F("seats") + quantity)
          return ""

- name: requires_action counted as paid
  rule: status_too_lenient
  adds: intent.status === 'succeeded'
  files:
    app.js: |
      app.post('/pay', async (req, res) => {
        const intent = await stripe.paymentIntents.create({ amount: 5, confirm: true });
        if (['succeeded', 'requires_action'].includes(intent.status)) orders.push(intent.id);
        res.json({ ok: true });
      });

- name: checkout fulfilled in a helper
  rule: completed_taken_for_paid
  adds: async_payment_succeeded
  files:
    app.py: |
      def fulfil(session):
          orders[session["client_reference_id"]]["status"] = "paid"
      $flask
          if event["type"] == "checkout.session.completed":
              fulfil(event["data"]["object"])
          return ""

- name: key made inside the loop
  rule: key_made_for_each_attempt
  adds: idempotency_key = str(uuid.uuid4())
  files:
    pay.py: |
      import uuid
      import stripe
      def charge(cents):
          for attempt in range(3):
              try:
                  return stripe.PaymentIntent.create(amount=cents, idempotency_key=str(uuid.uuid4()))
              except stripe.APIConnectionError:
                  continue

- name: tenacity without a key
  rule: retried_without_a_key
  adds: idempotency_key=idempotency_key
  files:
    pay.py: |
      import stripe
      @retry(stop=stop_after_attempt(3))
      def charge(cents):
          return stripe.PaymentIntent.create(amount=cents)
      def buy():
          charge(500)

- name: batch that swallows
  rule: throttling_unhandled
  adds: with_backoff(lambda
  files:
    send.py: |
      def blast(people):
          for person in people:
              try:
                  twilio.messages.create(to=person)
              except Exception:
                  pass
          return len(people)

- name: requests answer unread
  rule: answer_unchecked
  adds: response.raise_for_status()
  files:
    mail.py: |
      def send(to):
          requests.post("https://api.resend.com/emails", json={"to": to})
          return True

- name: stripe page in node
  rule: first_page_only
  adds: collect(stripe.charges.list(
  files:
    report.js: |
      async function total() {
        const charges = await stripe.charges.list({ limit: 100 });
        return charges.data.reduce((sum, charge) => sum + charge.amount, 0);
      }

- name: github page by hand
  rule: first_page_only
  adds: response.links
  files:
    issues.py: |
      def issues(repo):
          response = requests.get(f"https://api.github.com/repos/{repo}/issues", params={"per_page": 100}, headers=AUTH)
          response.raise_for_status()
          return response.json()

- name: page by hand, through a helper
  rule: first_page_only
  adds: starting_after
  files:
    report.js: |
      async function api(path) {
        const response = await fetch(`https://api.stripe.com/v1${path}`, { headers });
        if (!response.ok) throw new Error('failed');
        return response.json();
      }
      async function total() {
        const { data } = await api('/charges?limit=100');
        return data.length;
      }

- name: token split by hand
  rule: decoded_not_verified
  adds: await jwtVerify(token, signingKeys
  files:
    auth.js: |
      const issuer = process.env.CLERK_ISSUER;
      function claimsOf(token) {
        return JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString());
      }
      function signedIn(req, res, next) {
        req.user = claimsOf(req.get('authorization').replace('Bearer ', '')).sub;
        next();
      }

- name: expiry switched off
  rule: claim_check_switched_off
  removes: verify_exp
  files:
    auth.py: |
      def claims(token):
          return jwt.decode(token, KEY, algorithms=["RS256"], options={"verify_exp": False})

- name: a day of leeway
  rule: leeway_too_long
  removes: clockTolerance
  files:
    auth.ts: |
      export const claims = (token: string) => jwtVerify(token, keys, { issuer, clockTolerance: 24 * 3600 });

- name: failures settled and dropped
  rule: failures_settled
  adds: Promise.all(
  files:
    texts.js: |
      async function remind(people) {
        await Promise.allSettled(people.map((to) => twilio.messages.create({ to })));
        return people.length;
      }

- name: false returned to nobody
  rule: provider_error_caught
  adds: raise
  files:
    mail.py: |
      def send(to):
          try:
              resend.Emails.send({"to": to})
          except Exception:
              return False
          return True
      def invite(to):
          send(to)

- name: unsigned twilio, express
  rule: no_verification
  adds: "!validateRequest(process.env.TWILIO_AUTH_TOKEN"
  files:
    app.js: |
      const express = require('express');
      app.post('/sms', (req, res) => {
        inbox[req.body.MessageSid] = req.body.Body;
        res.status(204).end();
      });

- name: unsigned resend, fastapi with a pyproject
  rule: no_verification
  adds: '"svix",'
  files:
    pyproject.toml: |
      dependencies = [
          "fastapi",
      ]
    app.py: |
      from fastapi import Request
      @app.post("/resend")
      async def events(request: Request):
          event = await request.json()
          if event["type"] == "email.bounced":
              blocked.add(event["data"]["to"][0])

- name: retry wrapper of the app's own
  rule: retried_without_a_key
  adds: "{ idempotencyKey }"
  files:
    pay.js: |
      async function again(work) {
        for (let attempt = 1; attempt < 4; attempt++) {
          try { return await work(); } catch {}
        }
      }
      async function charge(amount) {
        return await again(() => stripe.paymentIntents.create({ amount }));
      }

- name: the record of an event committed inside the try that catches a repeat
  rule: recorded_before_the_work
  adds: db.flush()
  files:
    main.py: |
      import stripe
      from sqlalchemy.exc import IntegrityError

      @app.post("/webhook")
      def webhook(request):
          event = stripe.Webhook.construct_event(request.data, request.headers["stripe-signature"], SECRET)
          try:
              db.add(ProcessedEvent(id=event.id))
              db.commit()
          except IntegrityError:
              db.rollback()
              return "seen"
          resend.Emails.send({"to": event.data.object.customer_email})
          db.commit()
          return "ok"

- name: a listing whose address is in a variable
  rule: first_page_only
  adds: all_pages
  files:
    sync.py: |
      import httpx

      def open_issues(repo):
          url = f"https://api.github.com/repos/{repo}/issues?state=open"
          response = httpx.get(url)
          return response.json()

- name: a Supabase token that is only decoded
  rule: decoded_not_verified
  adds: supabase.auth.getUser(token)
  files:
    client.js: |
      import { createClient } from "@supabase/supabase-js";
      export const supabase = createClient(process.env.SUPABASE_URL, process.env.SUPABASE_ANON_KEY);
    auth.js: |
      import { decodeJwt } from "jose";
      export async function userOf(request) {
        const token = request.headers.authorization.slice(7);
        const claims = decodeJwt(token);
        return claims.sub;
      }
