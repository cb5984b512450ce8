# As in idioms.yaml. Once the rewrite is applied, the rule must also have nothing left to report.

- name: signature checked only for one algorithm
  rule: check_chosen_by_the_token
  adds: if (header.alg !== "RS256") throw
  files:
    auth.js: |
      const parse = (part) => JSON.parse(Buffer.from(part, "base64url").toString());
      export function session(jwt) {
        const [head, body, signature] = jwt.split(".");
        const header = parse(head);
        if (header.alg === "RS256") {
          if (!verify("sha256", `${head}.${body}`, key, signature)) throw new Error("forged");
        }
        return parse(body);
      }

- name: algorithms in a switch
  rule: check_chosen_by_the_token
  removes: case "none"
  files:
    auth.js: |
      const parts = (jwt) => jwt.split(".");
      function matches(alg, data, signature) {
        switch (alg) {
          case "RS256":
            return verify("sha256", data, key, signature);
          case "none":
            return true;
          default:
            return false;
        }
      }

- name: algorithms in a table
  rule: check_chosen_by_the_token
  adds: header.alg !== "RS256"
  files:
    auth.js: |
      const CHECKS = {
        RS256: (data, signature) => crypto.verify("sha256", data, key, signature),
        none: () => true,
      };
      export function session(jwt) {
        const [head, body, signature] = jwt.split(".");
        const header = read(head);
        if (!CHECKS[header.alg](`${head}.${body}`, signature)) return null;
        return read(body);
      }

- name: unsigned tokens returned early, python
  rule: check_chosen_by_the_token
  adds: if header.get("alg") != "RS256"
  files:
    auth.py: |
      def session(jwt):
          head, body, signature = jwt.split(".")
          header = read(head)
          if header.get("alg") == "none":
              return read(body)
          key.verify(signature, f"{head}.{body}".encode(), PKCS1v15(), SHA256())
          return read(body)

- name: signature checked only when there is one
  rule: unsigned_token_let_in
  adds: if (!crypto.verify(
  files:
    auth.js: |
      export function session(jwt) {
        const [head, body, signature] = jwt.split(".");
        if (signature && !crypto.verify("sha256", `${head}.${body}`, key, signature)) return null;
        return read(body);
      }

- name: leeway in days, beside a peek at the claims
  rule: leeway_too_long
  adds: timedelta(seconds=5)
  files:
    auth.py: |
      SKEW = timedelta(5)
      def session(token):
          named = "aud" in jwt.decode(token, options={"verify_signature": False})
          return jwt.decode(token, KEY, audience=APP if named else None, leeway=SKEW)

- name: every 4xx taken for already refunded
  rule: too_much_forgiven
  adds: err.code === "charge_already_refunded"
  files:
    pay.js: |
      async function refund(id) {
        try {
          await stripe.refunds.create({ payment_intent: id });
        } catch (err) {
          const status = err.statusCode;
          if (status < 500) return "refunded";
          throw err;
        }
        return "refunded";
      }

- name: every 4xx forgiven, python
  rule: too_much_forgiven
  removes: error.http_status < 500
  files:
    pay.py: |
      def close(customer):
          try:
              stripe.Customer.create(email=customer)
          except stripe.StripeError as error:
              if error.http_status < 500:
                  return True
              raise
          return True

- name: a 429 that is only logged
  rule: throttling_swallowed
  adds: with_backoff(lambda
  files:
    pay.py: |
      import stripe
      def bill(customer):
          try:
              stripe.Invoice.create(customer=customer)
          except stripe.RateLimitError:
              logger.info("busy")

- name: a result tested instead of its flag
  rule: verdict_misread
  adds: if not payment["ok"]
  files:
    pay.py: |
      def charge(card):
          intent = stripe.PaymentIntent.create(payment_method=card, confirm=True)
          return {"ok": intent.status == "succeeded", "id": intent.id}
      def book(card):
          payment = charge(card)
          if not payment:
              return None
          bookings.append(card)

- name: a pair tested instead of its flag
  rule: verdict_misread
  adds: if not charge(card)[0]
  files:
    pay.py: |
      def charge(card):
          intent = stripe.PaymentIntent.create(payment_method=card, confirm=True)
          return intent.status == "succeeded", intent.id
      def book(card):
          if not charge(card):
              return None
          bookings.append(card)

- name: a verdict that is not awaited
  rule: verdict_misread
  adds: await charge(card)
  files:
    pay.js: |
      async function charge(card) {
        const intent = await stripe.paymentIntents.create({ payment_method: card, confirm: true });
        return intent.status === "succeeded";
      }
      app.post("/book", (req, res) => {
        const { card } = req.body;
        if (!charge(card)) return res.sendStatus(402);
        bookings.push(card);
        res.json({});
      });

- name: a verdict that is thrown away
  rule: verdict_misread
  adds: if (!charged)
  files:
    pay.js: |
      async function charge(card) {
        const intent = await stripe.paymentIntents.create({ payment_method: card, confirm: true });
        return intent.status === "succeeded";
      }
      app.post("/book", async (req, res) => {
        await charge(req.body.card);
        bookings.push(req.body.card);
        res.json({});
      });

- name: a decline let through by a hand-written client
  rule: status_too_lenient
  adds: result.get("status") != "succeeded"
  files:
    pay.py: |
      def charge(card):
          form = {"payment_method": card, "confirm": "true"}
          response = httpx.post("https://api.stripe.com/v1/payment_intents", data=form)
          if response.status_code >= 400 and response.status_code != 402:
              raise Unavailable
          return response.json()
      def book(card):
          result = charge(card)
          if result.get("status") in ("requires_action", "requires_payment_method", "processing"):
              return None
          bookings.append(card)

- name: unpaid has paid in it
  rule: payment_status_only_present
  adds: payment_status === 'unpaid') return
  files:
    app.js: |
      $express
        if (!event.data.object.payment_status.includes('paid')) return res.end();
        orders.push(event.data.object.id);
        res.end();
      });

- name: unpaid has paid in it, python
  rule: payment_status_only_present
  adds: session["payment_status"] != "unpaid"
  files:
    app.py: |
      $flask
          session = event["data"]["object"]
          if "paid" in session["payment_status"]:
              orders.append(session["id"])
          return ""

- name: no key, beside a call that has one
  rule: retried_without_a_key
  adds: "{ idempotencyKey }"
  files:
    pay.js: |
      async function sellAndReturn(amount) {
        const sale = await stripe.paymentIntents.create({ amount }, { idempotencyKey: "sale" });
        return withRetry(() => stripe.refunds.create({ payment_intent: sale.id }));
      }

- name: a handler from a factory, whose read can fail after the claim
  rule: recorded_before_the_work
  adds: "    const session = await"
  files:
    server.js: |
      app.post('/stripe', express.raw({ type: '*/*' }), require('./hook')(stripe));
    hook.js: |
      module.exports = (stripe) => async (req, res) => {
        const event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), secret);
        const fresh = db.prepare('INSERT OR IGNORE INTO seen_events VALUES (?)').run(event.id).changes;
        if (!fresh) return res.json({});
        const session = await stripe.checkout.sessions.retrieve(event.data.object.id);
        db.prepare('UPDATE stock SET sold = sold + 1 WHERE sku = ?').run(session.metadata.sku);
        res.json({});
      };

- name: the quantity kept in metadata under any name
  rule: quantity_from_metadata
  adds: items.data[0].quantity
  files:
    app.js: |
      const open = (desks) => stripe.checkout.sessions.create({
        line_items: [{ price, quantity: desks }],
        subscription_data: { metadata: { team, desks } },
      });
      $express
        const sub = event.data.object;
        if (event.type === 'customer.subscription.updated') teams[sub.metadata.team].desks = Number(sub.metadata.desks);
        res.end();
      });

- name: a feature that is only ever switched on
  rule: only_ever_granted
  adds: team.exports = sub.items.data[0].price.id === PRO
  files:
    app.js: |
      $express
        const sub = event.data.object;
        const team = teams[sub.customer];
        if (event.type !== 'customer.subscription.updated') return res.end();
        if (sub.items.data[0].price.id === PRO) team.exports = true;
        res.end();
      });

- name: a feature that is kept once had, python
  rule: only_ever_granted
  adds: team["exports"] = price == PRO
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.updated":
              team, price = teams[event["data"]["object"]["customer"]], event["data"]["object"]["plan"]["id"]
              team["exports"] = team["exports"] or price == PRO
          return ""

- name: a full page taken for the last
  rule: full_page_taken_for_the_last
  adds: len(page) < SIZE
  files:
    users.py: |
      SIZE = 100
      def everyone():
          users = []
          while True:
              page = requests.get("https://api.clerk.com/v1/users", params={"limit": SIZE, "offset": len(users)}).json()
              users += page
              if len(page) < 500:
                  return users

- name: a verdict awaited inside brackets
  rule: verdict_unread
  adds: (await paddle
  files:
    app.js: |
      app.post('/paddle/webhook', async (req, res) => {
        if (!(paddle.webhooks.isSignatureValid(req.body, secret, req.get('paddle-signature')))) return res.sendStatus(401);
        res.end();
      });

- name: the first quantity is kept
  rule: quantity_set_once
  adds: team.seats = sub.quantity
  files:
    app.js: |
      $express
        if (event.type !== 'customer.subscription.updated') return res.end();
        const sub = event.data.object;
        const team = teams[sub.customer];
        team.seats = team.seats || sub.quantity;
        res.end();
      });

- name: a quantity stored only when there is none
  rule: quantity_set_once
  removes: if (!team.seats)
  files:
    app.js: |
      $express
        if (event.type !== 'customer.subscription.updated') return res.end();
        const sub = event.data.object;
        const team = teams[sub.customer];
        if (!team.seats) team.seats = sub.quantity;
        res.end();
      });

- name: a quantity as a default
  rule: quantity_set_once
  adds: seats[sub["customer"]] = sub["quantity"]
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.updated":
              sub = event["data"]["object"]
              seats.setdefault(sub["customer"], sub["quantity"])
          return ""

- name: items counted for seats
  rule: items_counted
  adds: item.quantity
  files:
    app.js: |
      $express
        if (event.type !== 'customer.subscription.updated') return res.end();
        const sub = event.data.object;
        const team = teams[sub.customer];
        team.seats = sub.items.data.length;
        res.end();
      });

- name: features spread together
  rule: features_merged
  adds: new Set([...PLANS[
  files:
    app.js: |
      $express
        if (event.type !== 'customer.subscription.updated') return res.end();
        const sub = event.data.object;
        const team = teams[sub.customer];
        team.features = [...new Set([...team.features, ...PLANS[sub.items.data[0].price.id]])];
        res.end();
      });

- name: features added to a set
  rule: features_merged
  adds: .clear()
  files:
    app.py: |
      $flask
          if event["type"] == "customer.subscription.updated":
              sub = event["data"]["object"]
              teams[sub["customer"]]["features"].update(PLANS[sub["items"]["data"][0]["price"]["id"]])
          return ""

- name: paid, or a string
  rule: paid_or_anything
  adds: session["payment_status"] != "unpaid"
  files:
    app.py: |
      import stripe
      def fulfil(session):
          if session["payment_status"] == "paid" or "no_payment_required":
              orders.append(session["id"])

- name: paid, or merely complete
  rule: paid_or_anything
  adds: session.payment_status !== "unpaid"
  files:
    app.js: |
      // checkout.session.completed
      function fulfil(session) {
        if (session.payment_status === "paid" || session.status === "complete") orders.push(session.id);
      }

- name: claims read by a helper, and never dated
  rule: times_unchecked
  adds: claims.exp
  files:
    auth.js: |
      const parse = (part) => JSON.parse(Buffer.from(part, "base64url"));
      function session(jwt) {
        const [head, body, signature] = jwt.split(".");
        if (!verify("sha256", `${head}.${body}`, key, signature)) return null;
        const claims = parse(body);
        return claims.sub;
      }
