// `serve-build.mjs FRAMEWORK`: serves a build that exports a function from a Request to a Response.
import { existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Readable } from "node:stream";

const root = process.cwd();
const fromApp = createRequire(`${root}/`);

async function sveltekit() {
  const output = `${root}/.svelte-kit/output/server`;
  const { manifest } = await import(`${output}/manifest-full.js`);
  const server = new (await import(`${output}/index.js`)).Server(manifest);
  await server.init({ env: process.env });
  return async (given) => {
    const isForm = /form/.test(given.headers.get("content-type"));
    const request = isForm ? await asBrowserPosts(given) : given;
    return server.respond(request, { getClientAddress: () => "127.0.0.1", platform: { env: process.env } });
  };
}

// A browser names a form's action in the address, and its own origin. Twinproof's routes send the field `$action`.
async function asBrowserPosts(request) {
  const action = new URLSearchParams(await request.clone().text()).get("$action");
  if (!action) return request;
  const named = new Request(action === "default" ? request.url : `${request.url.split("?")[0]}?/${action}`, request);
  if (!named.headers.has("origin")) named.headers.set("origin", new URL(request.url).origin);
  return named;
}

async function reactRouter(createRequestHandler) {
  const bundles = existsSync("build/server") ? readdirSync("build/server").map((name) => `server/${name}/index.js`) : [];
  const file = ["server/index.js", ...bundles, "index.js"].map((name) => `${root}/build/${name}`).find(existsSync);
  return createRequestHandler(await import(file), "production");
}

const handlers = {
  sveltekit,
  remix: () => reactRouter(fromApp("@remix-run/node").createRequestHandler),
  // The build imports the ES module, and the two copies would not share their React contexts.
  "react-router": async () => {
    const manifest = fromApp.resolve("react-router/package.json");
    let entry = fromApp(manifest).exports["."];
    while (typeof entry !== "string") entry = entry.node ?? entry["module-sync"] ?? entry.import ?? entry.default;
    return reactRouter((await import(`${dirname(manifest)}/${entry}`)).createRequestHandler);
  },
};
const handle = await handlers[process.argv[2]]();

createServer(async (incoming, outgoing) => {
  const { method, headers, url } = incoming;
  const body = ["GET", "HEAD"].includes(method) ? undefined : Readable.toWeb(incoming);
  try {
    const response = await handle(new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: "half" }));
    outgoing.writeHead(response.status, [...response.headers].flat());
    for await (const chunk of response.body ?? []) outgoing.write(chunk);
  } catch (error) {
    console.error(error);
    if (!outgoing.headersSent) outgoing.writeHead(500);
  }
  outgoing.end();
}).listen(Number(process.env.PORT), "127.0.0.1");
