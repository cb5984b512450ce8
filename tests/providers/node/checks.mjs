// Usage: node checks.mjs PROVIDER, with a twin's settings, loopback URL and one signed webhook on stdin.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const given = JSON.parse(readFileSync(0, "utf8"));
const { url, hook, api_key: key, webhook_secret: secret } = given;
const tampered = hook.body.replace("e", "a");
const email = "ada@example.com";
const phone = "+14155550188";

async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

const checks = {
  async stripe() {
    const { default: Stripe } = await import("stripe");
    const stripe = new Stripe(key, { host: "127.0.0.1", port: new URL(url).port, protocol: "http", telemetry: false });
    const payment = { amount: 2000, currency: "usd", confirm: true, return_url: "https://a.test", metadata: { order: "7" } };
    const paid = await stripe.paymentIntents.create({ ...payment, payment_method: "pm_card_visa", expand: ["latest_charge"] });
    assert.equal(paid.latest_charge.metadata.order, "7");
    await assert.rejects(stripe.paymentIntents.create({ ...payment, payment_method: "pm_card_chargeDeclined" }), {
      type: "StripeCardError",
      decline_code: "generic_decline",
    });
    assert.equal((await collect(stripe.paymentIntents.list({ limit: 1 }))).length, 3);
    const session = await stripe.checkout.sessions.retrieve(given.purchase, { expand: ["subscription"] });
    assert.equal(session.subscription.items.data[0].quantity, 3);
    const verify = (body) => stripe.webhooks.constructEvent(body, hook.headers["stripe-signature"], secret);
    assert.equal(verify(hook.body).type, "checkout.session.completed");
    assert.throws(() => verify(tampered), { type: "StripeSignatureVerificationError" });
  },

  async paddle() {
    const { Paddle } = await import("@paddle/paddle-node-sdk");
    const paddle = new Paddle(key, { environment: url });
    const { subscriptionId, items } = await paddle.transactions.get(given.purchase);
    const change = { items: [{ priceId: items[0].price.id, quantity: 5 }], prorationBillingMode: "prorated_immediately" };
    assert.equal((await paddle.subscriptions.previewUpdate(subscriptionId, change)).updateSummary.result.action, "charge");
    assert.equal((await paddle.subscriptions.update(subscriptionId, change)).items[0].quantity, 5);
    assert.equal((await collect(paddle.transactions.list({ perPage: 1 }))).length, 2);
    await assert.rejects(paddle.customers.get("ctm_none"), { code: "not_found" });
    // The verifier allows five seconds, which a busy machine can spend on starting Node.
    const { mock } = await import("node:test");
    mock.timers.enable({ apis: ["Date"], now: hook.at * 1000 });
    const verify = (body) => paddle.webhooks.unmarshal(body, secret, hook.headers["paddle-signature"]);
    assert.equal((await verify(hook.body)).data.subscriptionId, subscriptionId);
    await assert.rejects(verify(tampered), /signature/i);
  },

  async resend() {
    const { Resend } = await import("resend");
    const resend = new Resend(key, { baseUrl: url });
    const { data } = await resend.emails.send({ from: "shop@example.com", to: email, subject: "Hi", text: "Hi" });
    assert.deepEqual((await resend.emails.get(data.id)).data.to, [email]);
    assert.equal((await resend.emails.send({ from: "shop", to: email, subject: "Hi", text: "Hi" })).error.name, "validation_error");
    const audienceId = (await resend.audiences.create({ name: "Readers" })).data.id;
    await resend.contacts.create({ audienceId, email });
    await resend.contacts.update({ audienceId, email, unsubscribed: true });
    assert.equal((await resend.contacts.list({ audienceId })).data.data[0].unsubscribed, true);
    const headers = Object.fromEntries(["id", "timestamp", "signature"].map((name) => [name, hook.headers[`svix-${name}`]]));
    assert.equal(resend.webhooks.verify({ payload: hook.body, headers, webhookSecret: secret }).type, "email.delivered");
    assert.throws(() => resend.webhooks.verify({ payload: tampered, headers, webhookSecret: secret }), /signature/i);
  },

  async clerk() {
    const { createClerkClient, verifyToken } = await import("@clerk/backend");
    const { verifyWebhook } = await import("@clerk/backend/webhooks");
    const options = { secretKey: key, apiUrl: url, publishableKey: given.publishable_key, telemetry: { disabled: true } };
    const clerk = createClerkClient(options);
    assert.equal((await clerk.users.createUser({ emailAddress: [email] })).primaryEmailAddress.emailAddress, email);
    assert.equal((await clerk.users.getUserList({ limit: 1 })).totalCount, 2);
    await assert.rejects(clerk.users.getUser("user_none"), { status: 404 });
    const request = new Request("http://localhost:3000/me", { headers: { authorization: `Bearer ${given.token}` } });
    const state = await clerk.authenticateRequest(request);
    assert.equal(state.toAuth().userId, given.user, state.message);
    for (const token of given.forged) await assert.rejects(verifyToken(token, options));
    const verify = (body) => verifyWebhook(new Request(hook.url, { method: "POST", headers: hook.headers, body }), { signingSecret: secret });
    assert.equal((await verify(hook.body)).data.id, given.user);
    await assert.rejects(verify(tampered), /signature/i);
  },

  async descope() {
    const { default: Descope } = await import("@descope/node-sdk");
    const descope = Descope({ projectId: given.account_id, managementKey: key, baseUrl: url });
    assert.equal((await descope.management.user.create(email, { email })).data.email, email);
    assert.equal((await descope.management.user.load("nobody")).error.errorCode, "E112102");
    const { data } = await descope.password.signUp("grace@example.com", "a-long-password");
    assert.equal((await descope.refreshSession(data.refreshJwt)).token.sub, data.user.userId);
    assert.equal((await descope.validateSession(given.token)).token.sub, given.user);
    for (const token of given.forged) await assert.rejects(descope.validateSession(token));
  },

  async twilio() {
    const { default: twilio } = await import("twilio");
    const client = twilio(given.account_id, key);
    client.api.baseUrl = client.verify.baseUrl = url;
    assert.equal((await client.messages.create({ to: phone, from: given.phone, body: "Hi" })).status, "queued");
    assert.equal((await client.messages.list({ pageSize: 1 })).length, 2);
    await assert.rejects(client.messages.create({ to: "12", from: given.phone, body: "Hi" }), { code: 21211 });
    assert.equal((await client.verify.v2.services(given.service_id).verifications.create({ to: phone, channel: "sms" })).status, "pending");
    const form = Object.fromEntries(new URLSearchParams(hook.body));
    const verify = (fields) => twilio.validateRequest(secret, hook.headers["x-twilio-signature"], hook.url, fields);
    assert.ok(verify(form));
    assert.ok(!verify({ ...form, MessageStatus: "failed" }));
  },

  async github() {
    const { request } = await import("@octokit/request");
    const { verify } = await import("@octokit/webhooks-methods");
    const call = request.defaults({ baseUrl: url, headers: { authorization: `token ${key}` }, owner: given.owner, repo: given.repo });
    assert.equal((await call("POST /repos/{owner}/{repo}/issues", { title: "Broken" })).data.number, 2);
    assert.match((await call("GET /repos/{owner}/{repo}/issues", { per_page: 1 })).headers.link, /page=2>; rel="next"/);
    await assert.rejects(call("POST /repos/{owner}/{repo}/issues", { body: "No title" }), { status: 422 });
    assert.ok(await verify(secret, hook.body, hook.headers["x-hub-signature-256"]));
    assert.ok(!(await verify(secret, tampered, hook.headers["x-hub-signature-256"])));
  },

  async agentmail() {
    const { AgentMailClient } = await import("agentmail");
    const { Webhook } = await import("svix");
    const client = new AgentMailClient({ apiKey: key, baseUrl: url });
    const { inboxId } = await client.inboxes.create({ clientId: "desk" });
    const { messageId } = await client.inboxes.messages.send(inboxId, { to: email, subject: "Hi", text: "Hi" });
    assert.deepEqual((await client.inboxes.messages.get(inboxId, messageId)).to, [email]);
    await assert.rejects(client.inboxes.get("nobody@agentmail.to"), { statusCode: 404 });
    new Webhook(secret).verify(hook.body, hook.headers);
    assert.throws(() => new Webhook(secret).verify(tampered, hook.headers), /signature/i);
  },

  async surge() {
    const { default: Surge } = await import("@surgeapi/node");
    const surge = new Surge({ apiKey: key, baseURL: url, webhookSigningSecret: secret });
    const { id } = await surge.messages.create(given.account_id, { conversation: { contact: { phone_number: phone } }, body: "Hi" });
    assert.equal((await surge.messages.retrieve(id)).conversation.contact.phone_number, phone);
    await assert.rejects(surge.contacts.retrieve("ctc_none"), { status: 404 });
    assert.equal(surge.webhooks.unwrap(hook.body, { headers: hook.headers }).type, "message.delivered");
    assert.throws(() => surge.webhooks.unwrap(tampered, { headers: hook.headers }), /signature/i);
  },
};

await checks[process.argv[2]]();
