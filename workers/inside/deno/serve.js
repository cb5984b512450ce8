// Serves every Edge Function under /functions/v1/, as Supabase's gateway does.
import { createHmac } from "node:crypto";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
require("../node/agent.cjs");
await require("../node/coverage.cjs").started;

const functions = JSON.parse(Deno.env.get("TWINPROOF_FUNCTIONS"));
const listen = Deno.serve;
let registered;

function register(...given) {
  registered = given.find((part) => typeof part === "function") ?? given[0].handler;
  return { finished: Promise.resolve(), shutdown: async () => {}, ref() {}, unref() {} };
}
Object.defineProperty(Deno, "serve", { value: register });
globalThis.EdgeRuntime = { waitUntil: (promise) => promise };
// One function's stray rejection ends its own isolate at Supabase, and not the others.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  console.error(event.reason);
});

for (const [name, entry] of Object.entries(functions)) {
  registered = undefined;
  try {
    const { default: exported } = await import(`file://${entry.file}`);
    entry.handler = registered ?? exported?.fetch?.bind(exported);
  } catch (error) {
    entry.failure = String(error).split("\n")[0];
    entry.lacks = /twinproof-lacks\/([^"\s]+)/.exec(entry.failure)?.[1];
    console.error(`The function ${name} failed to start:`, error);
  }
}
if (!Object.values(functions).some((entry) => entry.handler)) Deno.exit(1);

const decoded = (part) => Uint8Array.from(atob(part.replace(/-/g, "+").replace(/_/g, "/")), (char) => char.charCodeAt(0));
const parsed = (part) => JSON.parse(new TextDecoder().decode(decoded(part)));

async function isGenuine(header, claims, signature) {
  const { alg, kid } = parsed(header);
  if (alg !== "ES256") {
    const secret = Deno.env.get("SUPABASE_JWT_SECRET") ?? "";
    return createHmac("sha256", secret).update(`${header}.${claims}`).digest("base64url") === signature;
  }
  const curve = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const jwk = JSON.parse(Deno.env.get("SUPABASE_JWKS")).keys.find((each) => each.kid === kid);
  const key = await crypto.subtle.importKey("jwk", jwk, curve, false, ["verify"]);
  return crypto.subtle.verify(curve, key, decoded(signature), new TextEncoder().encode(`${header}.${claims}`));
}

async function isSignedIn(request) {
  const token = request.headers.get("authorization")?.replace(/^Bearer /i, "") ?? "";
  if (token && ["ANON", "SERVICE_ROLE"].some((role) => token === Deno.env.get(`SUPABASE_${role}_KEY`))) return true;
  const [header, claims, signature] = token.split(".");
  if (!(await isGenuine(header, claims, signature).catch(() => false))) return false;
  const { exp, nbf } = parsed(claims);
  return !(exp < Date.now() / 1000 || nbf > Date.now() / 1000);
}

const refusal = (status, code, message, headers) => Response.json({ code, message }, { status, headers });

listen({ hostname: "127.0.0.1", port: Number(Deno.env.get("PORT")), onListen() {} }, async (request, connection) => {
  const url = new URL(request.url);
  const name = /^\/functions\/v1\/([^/]+)/.exec(url.pathname)?.[1];
  if (!Object.hasOwn(functions, name)) return refusal(404, "NOT_FOUND", "Requested function was not found");
  const { handler, verifyJwt, failure, lacks } = functions[name];
  if (verifyJwt && request.method !== "OPTIONS" && !(await isSignedIn(request))) {
    const message = request.headers.has("authorization") ? "Invalid JWT" : "Missing authorization header";
    return refusal(401, 401, message, { "twinproof-refused-by": "verify_jwt" });
  }
  if (lacks) return refusal(503, "BOOT_ERROR", `The import ${lacks} has no counterpart on npm`, { "twinproof-lacks": lacks });
  if (!handler) return refusal(503, "BOOT_ERROR", `Function failed to start: ${failure ?? "it serves nothing"}`);
  url.pathname = url.pathname.replace("/functions/v1", "");
  return handler(new Request(url, request), connection);
});
