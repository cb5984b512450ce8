import { verifyToken } from "@clerk/backend";
import { config } from "./config.js";

function readToken(request) {
	const bearer = /^Bearer (.+)$/.exec(request.headers.authorization || "");
	if (bearer) return bearer[1];
	return /(?:^|;\s*)__session=([^;]+)/.exec(request.headers.cookie || "")?.[1];
}

export async function requireSession(request, reply) {
	const token = readToken(request);
	if (!token) return reply.code(401).send({ code: "signed_out" });
	try {
		const claims = await verifyToken(token, { jwtKey: config.jwtKey });
		request.userId = claims.sub;
	} catch (error) {
		request.log.info({ reason: error.reason }, "session refused");
		return reply.code(401).send({ code: "bad_session" });
	}
}
