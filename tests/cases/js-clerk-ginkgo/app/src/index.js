import Fastify from "fastify";
import { config } from "./config.js";
import { diaryRoutes } from "./diary/routes.js";

const app = Fastify({ logger: true });

app.addHook("onRequest", async (request, reply) => {
	reply.header("vary", "origin");
	if (!config.frontends.includes(request.headers.origin)) return;
	reply.headers({
		"access-control-allow-origin": request.headers.origin,
		"access-control-allow-headers": "authorization, content-type",
		"access-control-allow-methods": "GET, POST, DELETE",
	});
});
app.options("/*", async (_request, reply) => reply.code(204).send());

app.get("/status", async () => ({ ok: true }));
app.get("/exercises", async () => [
	{ name: "Heel slides", reps: 10 },
	{ name: "Wall sit", seconds: 30 },
]);
app.register(diaryRoutes, { prefix: "/diary" });

await app.listen({ port: config.port, host: "0.0.0.0" });
