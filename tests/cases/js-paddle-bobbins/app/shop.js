"use strict";
// Bobbin lace patterns, sold to guests. Our weaving shop sells through the same Paddle account.
const { randomUUID } = require("node:crypto");
const { Paddle } = require("@paddle/paddle-node-sdk");
const Fastify = require("fastify");

const { env } = process;
const paddle = new Paddle(env.PADDLE_API_KEY, { environment: env.PADDLE_ENVIRONMENT || "sandbox" });
const patterns = {
	torchon: { priceId: env.PADDLE_PRICE_TORCHON, pricking: "12 pairs, 45 degree grid, fans and spiders" },
	honiton: { priceId: env.PADDLE_PRICE_HONITON, pricking: "18 pairs, rose sprig with raised leaves" },
};
const orders = new Map();

async function customerIdFor(email) {
	const customer = await paddle.customers.create({ email });
	return customer.id;
}

async function shop(app) {
	const body = {
		type: "object",
		required: ["email", "pattern"],
		properties: { email: { type: "string", format: "email" }, pattern: { enum: Object.keys(patterns) } },
	};

	app.post("/orders", { schema: { body } }, async (request, reply) => {
		const order = { id: randomUUID(), email: request.body.email.toLowerCase(), pattern: request.body.pattern, paid: false };
		try {
			const transaction = await paddle.transactions.create({
				customerId: await customerIdFor(order.email),
				items: [{ priceId: patterns[order.pattern].priceId, quantity: 1 }],
				customData: { lace_order: order.id },
			});
			orders.set(order.id, order);
			return reply.code(201).send({ id: order.id, transactionId: transaction.id });
		} catch (error) {
			request.log.error(error);
			return reply.code(502).send({ error: "Could not start checkout" });
		}
	});

	app.get("/orders/:id/pattern", async (request, reply) => {
		const order = orders.get(request.params.id);
		if (!order) return reply.code(404).send({ error: "No such order" });
		if (!order.paid) return reply.code(402).send({ error: "Not paid yet" });
		return { pattern: order.pattern, pricking: patterns[order.pattern].pricking };
	});
}

async function notifications(app) {
	app.addContentTypeParser("application/json", { parseAs: "string" }, (_request, text, done) => done(null, text));

	app.post("/paddle/notifications", async (request, reply) => {
		let event;
		try {
			event = await paddle.webhooks.unmarshal(request.body, env.PADDLE_WEBHOOK_SECRET, request.headers["paddle-signature"] || "");
		} catch {
			return reply.code(400).send({ error: "Bad signature" });
		}
		if (event.eventType === "transaction.completed") {
			const order = orders.get(event.data.customData?.lace_order);
			if (order) order.paid = true;
		}
		return { ok: true };
	});
}

Fastify({ logger: true })
	.register(shop)
	.register(notifications)
	.listen({ port: Number(env.PORT || 3000), host: env.HOST || "127.0.0.1" });
