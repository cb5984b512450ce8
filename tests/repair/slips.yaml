# As idioms.yaml, for slips in checks, calls and payments.

- name: signature checked in a fastify hook, if it is there
  rule: optional_verification
  adds: "!signature ||"
  files:
    app.js: |
      const matches = (signature, body) => signature === createHmac('sha256', SECRET).update(body).digest('hex');
      app.addHook('preHandler', async (request, reply) => {
        const signature = request.headers['x-hub-signature-256'];
        if (signature && !matches(signature, request.body)) return reply.code(401).send();
      });
      app.post('/github', async (request) => stars.add(request.headers['x-github-event']));

- name: middleware that refuses and goes on
  rule: failed_verification_ignored
  adds: return res.status(403)
  files:
    app.js: |
      function signed(req, res, next) {
        if (!twilio.validateRequest(token, req.get('x-twilio-signature'), URL, req.body)) {
          res.status(403).send('no');
        }
        next();
      }
      app.post('/sms', signed, (req, res) => res.send(inbox.push(req.body.MessageSid)));

- name: exception that is never raised
  rule: failed_verification_ignored
  adds: raise HTTPException(403)
  files:
    app.py: |
      @app.post("/sms")
      async def sms(request: Request):
          form = await request.form()
          if not validator.validate(str(request.url), form, request.headers["x-twilio-signature"]):
              HTTPException(403)
          inbox.append(form["MessageSid"])

- name: validation switched off
  rule: check_switched_off
  adds: twilio.webhook({
  files:
    app.js: |
      app.post('/sms', twilio.webhook({ validate: false, protocol: 'https' }), (req, res) => res.send(req.body.MessageSid));

- name: a prefix taken for the signature
  rule: verification
  adds: if (!isSigned(req.body
  files:
    app.js: |
      app.post('/github', express.raw({ type: '*/*' }), (req, res) => {
        const digest = createHmac('sha256', process.env.GITHUB_WEBHOOK_SECRET).update(req.body).digest('hex');
        const given = req.get('x-hub-signature-256') ?? '';
        if (!`sha256=${digest}`.startsWith(given)) return res.sendStatus(401);
        stars.add(JSON.parse(req.body).sender.login);
        res.end();
      });

- name: svix secret used as it is written
  rule: secret_not_decoded
  adds: base64.b64decode(SECRET.removeprefix("whsec_"))
  files:
    app.py: |
      @app.post("/clerk")
      def clerk():
          digest = hmac.new(SECRET.encode(), request.data, "sha256").digest()
          if base64.b64encode(digest).decode() not in request.headers["svix-signature"]:
              abort(400)

- name: paddle digest in base64
  rule: digest_in_another_encoding
  adds: digest('hex')
  files:
    app.js: |
      app.post('/paddle', (req, res) => {
        const digest = createHmac('sha256', secret).update(req.body).digest('base64');
        if (!req.get('paddle-signature').endsWith(digest)) return res.sendStatus(401);
      });

- name: github prefix left out
  rule: prefix_left_out
  adds: '"sha256=" + hmac.new'
  files:
    app.py: |
      @app.post("/github")
      def github():
          digest = hmac.new(SECRET, request.data, hashlib.sha256).hexdigest()
          if not hmac.compare_digest(digest, request.headers["X-Hub-Signature-256"]):
              abort(401)

- name: header in capitals
  rule: header_in_capitals
  adds: req.headers['stripe-signature']
  files:
    app.js: |
      app.post('/webhook', (req, res) => {
        res.json(stripe.webhooks.constructEvent(req.body, req.headers['Stripe-Signature'], secret));
      });

- name: clock in milliseconds
  rule: clock_in_milliseconds
  adds: Date.now() / 1000 - ts
  files:
    app.js: |
      app.post('/paddle', (req, res) => {
        const ts = Number(req.get('paddle-signature').slice(3, 13));
        if (Date.now() - ts > 300) return res.sendStatus(401);
        res.send(createHmac('sha256', secret).update(req.body).digest('hex'));
      });

- name: bytes printed
  rule: bytes_printed
  adds: request.data.decode()
  files:
    app.py: |
      @app.post("/webhook")
      def webhook():
          stripe.Webhook.construct_event(str(request.data), request.headers["Stripe-Signature"], SECRET)

- name: parsed body handed to the sdk
  rule: parsed_body_verified
  adds: await req.text()
  files:
    route.ts: |
      export async function POST(req: Request) {
        const body = await req.json();
        return Response.json(stripe.webhooks.constructEvent(body, req.headers.get("stripe-signature")!, secret));
      }

- name: url without its query
  rule: address_without_its_query
  adds: req.originalUrl
  files:
    app.js: |
      app.post('/status', (req, res) => {
        if (!twilio.validateRequest(token, req.get('x-twilio-signature'), BASE + req.path, req.body)) return res.sendStatus(403);
      });

- name: csrf before a django webhook
  rule: csrf_token_required
  adds: "@csrf_exempt"
  files:
    settings.py: MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
    views.py: |
      from django.views.decorators.http import require_POST
      @require_POST
      def webhook(request):
          stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], SECRET)

- name: sign-in before an express webhook
  rule: sign_in_required
  adds: if (req.path === '/webhook') return next();
  files:
    app.js: |
      const app = express();
      app.use((req, res, next) => {
        if (!req.get('authorization')) return res.sendStatus(401);
        next();
      });
      $express
        res.end();
      });

- name: supabase asks for a token
  rule: supabase_token_required
  adds: verify_jwt = false
  files:
    supabase/config.toml: |
      [functions.stripe-webhook]
      verify_jwt = true
    supabase/functions/stripe-webhook/index.ts: |
      Deno.serve(async (req) => {
        await stripe.webhooks.constructEventAsync(await req.text(), req.headers.get("stripe-signature"), secret);
      });

- name: party unchecked, in a callback
  rule: origin_never_used
  adds: claims.azp !== process.env.WEB_ORIGIN
  files:
    app.js: |
      app.use(cors({ origin: process.env.WEB_ORIGIN }));
      function auth(req, res, next) {
        jwt.verify(req.cookies.__session, process.env.CLERK_JWT_KEY, (err, claims) => {
          if (err) return res.sendStatus(401);
          next();
        });
      }

- name: signature by hand, and no expiry
  rule: times_unchecked
  adds: claims.exp + 5 > Date.now() / 1000
  files:
    auth.js: |
      function userOf(jwt) {
        const [head, body, signature] = jwt.split('.');
        if (!crypto.verify('sha256', Buffer.from(`${head}.${body}`), key, Buffer.from(signature, 'base64url'))) return null;
        return JSON.parse(Buffer.from(body, 'base64url')).sub;
      }

- name: keys from the token's own issuer
  rule: key_named_by_the_token
  adds: process.env.CLERK_ISSUER
  files:
    auth.js: |
      async function userOf(token) {
        const keys = createRemoteJWKSet(new URL(`${decodeJwt(token).iss}/.well-known/jwks.json`));
        return (await jwtVerify(token, keys)).payload.sub;
      }

- name: python-jose, unverified
  rule: decoded_not_verified
  adds: jwt.decode(token, signing_keys()
  files:
    auth.py: |
      from jose import jwt
      def user_of(token):
          return jwt.get_unverified_claims(token)["sub"]

- name: retry over a list of delays
  rule: retried_without_a_key
  adds: "{ idempotencyKey }"
  files:
    mail.js: |
      async function send(email) {
        for (const pause of [500, 1500]) {
          if (!(await resend.emails.send(email)).error) return;
          await sleep(pause);
        }
      }

- name: retry inside the http client
  rule: retried_without_a_key
  adds: '"Idempotency-Key": str(uuid.uuid4())'
  files:
    pay.py: |
      http = requests.Session()
      http.mount("https://", HTTPAdapter(max_retries=Retry(3, allowed_methods=None)))
      def refund(intent):
          return http.post("https://api.stripe.com/v1/refunds", data={"payment_intent": intent})

- name: key under another header
  rule: key_misnamed
  adds: "'Idempotency-Key': id"
  files:
    pay.js: |
      const refund = (id) => fetch('https://api.stripe.com/v1/refunds', { method: 'POST', headers: { 'X-Idempotency-Key': id } });

- name: key in the metadata
  rule: key_misnamed
  adds: idempotency_key=key
  files:
    pay.py: |
      def charge(key):
          return stripe.PaymentIntent.create(amount=5, metadata={"shop": "a", "idempotency_key": key})

- name: text sent again after any error
  rule: retried_blindly
  adds: '"status", None) != 429'
  files:
    sms.py: |
      from twilio.rest import Client
      def text(to):
          for attempt in range(3):
              try:
                  return client.messages.create(to=to, body="Hi")
              except Exception:
                  time.sleep(1)

- name: octokit error caught in a chain
  rule: provider_error_caught
  removes: .catch(
  files:
    github.js: |
      const open = (title) => octokit.request('POST /repos/{owner}/{repo}/issues', { title })
        .catch((err) => {
          if (err.status >= 500) throw err;
          return null;
        });

- name: refusal only logged
  rule: failure_only_noted
  adds: throw new Error(
  files:
    mail.js: |
      async function send(mail) {
        const res = await fetch('https://api.resend.com/emails', { method: 'POST', body: mail });
        if (!res.ok) console.error(res.status);
      }

- name: verdict that nobody reads
  rule: failure_only_noted
  adds: "if res.status_code >= 400:"
  files:
    mail.py: |
      def send(mail):
          res = requests.post("https://api.resend.com/emails", json=mail)
          return res.ok
      def invite():
          send({})

- name: only server errors checked
  rule: answer_unchecked
  adds: "if res.status_code >= 400:"
  files:
    mail.py: |
      def send(mail):
          res = httpx.post("https://api.resend.com/emails", json=mail)
          if res.status_code >= 500:
              raise MailError(res.text)

- name: twilio page by hand, unbound
  rule: first_page_only
  adds: next_page_uri
  files:
    usage.py: |
      def texts():
          return requests.get(f"https://api.twilio.com/2010-04-01/Accounts/{SID}/Messages.json", auth=AUTH).json()["messages"]

- name: resend contacts, one page
  rule: first_page_only
  adds: allPages((after) =>
  files:
    list.js: |
      const contacts = async () => (await resend.contacts.list({ limit: 100 })).data.data;

- name: octokit route, one page
  rule: first_page_only
  adds: octokit.paginate('GET /repos
  files:
    list.js: |
      async function issues() {
        const { data } = await octokit.request('GET /repos/{owner}/{repo}/issues', { owner, repo });
        return data;
      }

- name: intent by hand, status unread
  rule: status_unread
  adds: intent.status !== 'succeeded'
  files:
    app.js: |
      app.post('/buy', async (req, res) => {
        const answer = await fetch('https://api.stripe.com/v1/payment_intents', { method: 'POST', body: 'confirm=true' });
        const intent = await answer.json();
        if (!answer.ok) return res.status(402).json(intent);
        res.json(passes.push(intent.id));
      });

- name: every intent event fulfils
  rule: early_event_taken_for_paid
  adds: event.type === 'payment_intent.succeeded'
  files:
    app.js: |
      $express
        if (event.type.startsWith('payment_intent.')) paid.add(event.data.object.id);
        res.end();
      });

- name: payment status taken for a flag
  rule: payment_status_only_present
  adds: session.payment_status != "unpaid"
  files:
    app.py: |
      $flask
          session = event.data.object
          if session.payment_status:
              paid.add(session.id)
          return ""

- name: return page that shares a helper
  rule: return_taken_for_paid
  adds: stripe.checkout.Session.retrieve(job.checkout_id)
  files:
    app.py: |
      stripe.api_key = KEY
      def publish(job_id):
          live.add(job_id)
      @app.post("/jobs")
      def post_job():
          checkout = stripe.checkout.Session.create(success_url=f"{SITE}/published")
          job.checkout_id = checkout.id
      @app.get("/<job_id>/published")
      def published(job_id):
          job = db.get(Job, job_id)
          publish(job.id)

- name: seats only ever raised
  rule: only_ever_raised
  adds: quantity !== team.seats
  files:
    app.js: |
      $express
        const quantity = event.data.object.items.data[0].quantity;
        if (quantity > team.seats) team.seats = quantity;
        res.end();
      });

- name: seats from the metadata
  rule: quantity_from_metadata
  adds: sub["items"]["data"][0]["quantity"]
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.updated":
              sub = event["data"]["object"]
              seats[sub["customer"]] = int(sub["metadata"]["seats"])
          return ""

- name: seats left out of an upsert
  rule: quantity_never_updated
  adds: seats = excluded.seats
  files:
    app.js: |
      $express
        db.prepare('INSERT INTO subs (id, seats, status) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET status = excluded.status').run(a, b, c);
        res.end();
      });

- name: a code for each seat, again
  rule: quantity_added
  adds: plan.codes[:quantity] +
  files:
    app.py: |
      $flask
          quantity = event.data.object.quantity
          plan.codes += [new_code() for _ in range(quantity)]
          return ""

- name: row id made for each delivery
  rule: unstable_event_key
  adds: request.form["MessageSid"]
  files:
    app.py: |
      @app.post("/twilio/webhook")
      def vote():
          vote_id = uuid.uuid4().hex
          save("INSERT OR IGNORE INTO votes VALUES (?, ?)", vote_id, request.form["Body"])

- name: unsigned descope
  rule: no_verification
  adds: x-descope-webhook-s256
  files:
    app.py: |
      @app.post("/webhooks/descope")
      def descope():
          people.add(request.json["userId"])

- name: unsigned surge
  rule: no_verification
  adds: "'webhook-timestamp': req.headers['webhook-timestamp']"
  files:
    app.js: |
      app.post('/webhooks/surge', express.raw({ type: '*/*' }), (req, res) => {
        inbox.push(JSON.parse(req.body));
      });

- name: two throttled reads share one helper
  rule: throttling_unhandled
  adds: withBackoff(() => stripe.customers.retrieve(id))
  files:
    app.js: |
      const stripe = new Stripe(key);
      const customer = (id) => stripe.customers.retrieve(id);
      const invoice = (id) => stripe.invoices.retrieve(id);

- name: stripe imported only as a type
  rule: no_verification
  adds: import Stripe from
  files:
    lib/stripe.ts: |
      import Stripe from "stripe";
      export const stripe = new Stripe(process.env.STRIPE_SECRET_KEY!);
    app/api/webhook/route.ts: |
      import type Stripe from "stripe";
      import { NextResponse } from "next/server";
      export async function POST(request: Request) {
        const event = (await request.json()) as Stripe.Event;
        if (event.type === "checkout.session.completed") paid.add(event.data.object.id);
        return NextResponse.json({});
      }

- name: unsigned paddle, hono
  rule: no_verification
  adds: c.req.header("paddle-signature")
  files:
    app.ts: |
      import { Hono } from "hono";
      app.post("/webhooks/paddle", async (c) => {
        const event = await c.req.json<PaddleEvent>();
        if (event.event_type === "transaction.completed") paid.add(event.data.id);
        return c.json({});
      });

- name: clerk page in python
  rule: first_page_only
  adds: '"offset": len(everything)'
  files:
    app.py: |
      clerk = Clerk(bearer_auth=KEY)
      def users():
          return clerk.users.list(request={"limit": 100})

- name: page through axios
  rule: first_page_only
  adds: ...more }
  files:
    app.js: |
      const gh = axios.create({ baseURL: 'https://api.github.com' });
      async function issues() {
        const { data } = await gh.get(`/repos/${repo}/issues`, { params: { per_page: 100 } });
        return data;
      }

- name: page read after its client closes
  rule: first_page_only
  adds: body = await all_pages(
  files:
    app.py: |
      async def subs():
          async with httpx.AsyncClient(base_url="https://api.paddle.com") as client:
              r = await client.get("/subscriptions", params={"per_page": 200}, headers=H)
          r.raise_for_status()
          return r.json()["data"]

- name: lenient status, returned
  rule: status_too_lenient
  adds: intent.status === "succeeded"
  files:
    pay.ts: |
      export async function charge(pm: string) {
        const intent = await stripe.paymentIntents.create({ amount: 1, confirm: true, payment_method: pm });
        return { ok: intent.status !== "canceled", id: intent.id };
      }

- name: answer in a chain
  rule: answer_unchecked
  adds: if (!response.ok) throw
  files:
    mail.js: |
      export const send = (body) => fetch('https://api.resend.com/emails', { method: 'POST', body }).then((r) => r.json());

- name: answer never named
  rule: answer_unchecked
  adds: response.raise_for_status()
  files:
    mail.py: |
      def send(body):
          return requests.post("https://api.resend.com/emails", json=body).json().get("id")

- name: cursor at the first item
  rule: paging_slips
  adds: page.data[-1].id
  files:
    app.py: |
      while more:
          page = stripe.Charge.list(starting_after=cursor)
          cursor = page.data[0].id
