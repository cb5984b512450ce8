import Fastify from "fastify";
import { ApiError } from "@paddle/paddle-node-sdk";
import admin from "./plugins/admin.js";
import teams from "./plugins/teams.js";
import webhooks from "./plugins/webhooks.js";

const app = Fastify({ logger: true });

app.setErrorHandler((error, request, reply) => {
  request.log.error(error);
  if (error instanceof ApiError) return reply.code(502).send({ message: "Billing is unavailable" });
  const status = error.statusCode ?? 500;
  return reply.code(status).send({ message: status < 500 ? error.message : "Internal error" });
});

app.register(teams);
app.register(admin, { prefix: "/admin" });
app.register(webhooks, { prefix: "/webhooks" });

await app.listen({ port: Number(process.env.PORT ?? 4000), host: "0.0.0.0" });
