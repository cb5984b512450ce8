import { serve } from "@hono/node-server";
import { Hono } from "hono";
import Stripe from "stripe";

const { STRIPE_SECRET_KEY, STRIPE_WEBHOOK_SECRET, SHOP_URL = "http://localhost:3000", PORT = 3000 } = process.env;
const stripe = new Stripe(STRIPE_SECRET_KEY);

const catalog = new Map([
  ["teapot", { name: "Cast iron teapot", cents: 4200 }],
  ["cup", { name: "Stoneware cup", cents: 950 }],
  ["sencha", { name: "Sencha, 100 g", cents: 1400 }],
]);
const orders = new Map();
let nextOrder = 1001;

const app = new Hono();
const bodyOf = (c) => c.req.json().catch(() => ({}));

app.get("/products", (c) => c.json(Object.fromEntries(catalog)));

app.post("/orders", async (c) => {
  const { email, items } = await bodyOf(c);
  if (!email || !Array.isArray(items) || !items.length) return c.json({ error: "email and items are required" }, 400);
  const lines = [];
  for (const { sku, qty } of items) {
    if (!catalog.has(sku) || !Number.isInteger(qty) || qty < 1 || lines.some((l) => l.sku === sku)) {
      return c.json({ error: `bad line: ${sku}` }, 400);
    }
    lines.push({ sku, qty, returned: 0, ...catalog.get(sku) });
  }
  const id = String(nextOrder++);
  const session = await stripe.checkout.sessions.create({
    mode: "payment",
    customer_email: email,
    client_reference_id: id,
    success_url: `${SHOP_URL}/orders/${id}`,
    line_items: lines.map((l) => ({
      quantity: l.qty,
      price_data: { currency: "eur", unit_amount: l.cents, product_data: { name: l.name } },
    })),
  });
  const total = lines.reduce((sum, l) => sum + l.cents * l.qty, 0);
  orders.set(id, { id, email, lines, total, status: "pending", paymentIntent: null, creditNotes: [] });
  return c.json({ id, total, url: session.url }, 201);
});

app.get("/orders/:id", (c) => {
  const order = orders.get(c.req.param("id"));
  return order ? c.json(order) : c.notFound();
});

// Back office: take back some units of one line.
app.post("/orders/:id/returns", async (c) => {
  const order = orders.get(c.req.param("id"));
  if (!order) return c.notFound();
  if (!["paid", "partly_refunded"].includes(order.status)) return c.json({ error: "nothing to refund" }, 409);

  const { sku, qty = 1 } = await bodyOf(c);
  const line = order.lines.find((l) => l.sku === sku);
  if (!line || !Number.isInteger(qty) || qty < 1 || qty > line.qty - line.returned) {
    return c.json({ error: "cannot return that" }, 400);
  }
  const amount = line.cents * qty;
  let refund;
  try {
    refund = await stripe.refunds.create({
      payment_intent: order.paymentIntent,
      reason: "requested_by_customer",
      metadata: { order: order.id, sku },
    });
  } catch (err) {
    return c.json({ error: err.message }, 502);
  }
  line.returned += qty;
  const note = { refundId: refund.id, sku, qty, amount };
  order.creditNotes.push(note);
  order.status = order.lines.every((l) => l.returned === l.qty) ? "refunded" : "partly_refunded";
  return c.json(note, 201);
});

app.post("/webhook", async (c) => {
  let event;
  try {
    event = stripe.webhooks.constructEvent(await c.req.text(), c.req.header("stripe-signature"), STRIPE_WEBHOOK_SECRET);
  } catch {
    return c.text("invalid signature", 400);
  }
  const session = event.data.object;
  const order = orders.get(session.client_reference_id);
  if (order?.status === "pending") {
    if (event.type === "checkout.session.expired") {
      order.status = "abandoned";
    } else if (session.payment_status === "paid") {
      order.status = "paid";
      order.paymentIntent = session.payment_intent;
    }
  }
  return c.text("ok");
});

serve({ fetch: app.fetch, port: Number(PORT) });
