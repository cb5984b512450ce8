import { requireSession } from "../session.js";
import { addEntry, entriesOf, removeEntry } from "./repo.js";

const body = {
	type: "object",
	required: ["pain"],
	properties: {
		pain: { type: "integer", minimum: 0, maximum: 10 },
		note: { type: "string", maxLength: 2000 },
	},
};

export async function diaryRoutes(app) {
	app.decorateRequest("userId", "");
	app.addHook("onRequest", requireSession);

	app.get("/entries", async (request) => ({ entries: entriesOf(request.userId) }));

	app.post("/entries", { schema: { body } }, async (request, reply) =>
		reply.code(201).send(addEntry(request.userId, request.body)),
	);

	app.delete("/entries/:id", async (request, reply) =>
		reply.code(removeEntry(request.userId, request.params.id) ? 204 : 404).send(),
	);

	app.get("/summary", async (request) => {
		const scores = entriesOf(request.userId).map((e) => e.pain);
		const total = scores.reduce((a, b) => a + b, 0);
		return { count: scores.length, averagePain: scores.length ? total / scores.length : null };
	});
}
