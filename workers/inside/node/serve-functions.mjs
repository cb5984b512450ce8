// `serve-functions.mjs FILES`: serves each file at its path, as Vercel or Netlify would. The empty path is a whole app.
import { createServer } from "node:http";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";

const functions = [];
for (const [path, file] of Object.entries(JSON.parse(process.argv[2]))) {
  const pattern = new RegExp(`^${path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}/?$`);
  // One function that fails to load takes no other with it.
  const loaded = await import(`${process.cwd()}/${file}`).catch((error) => (path ? void console.error(error) : Promise.reject(error)));
  const own = loaded?.default?.__esModule ? loaded.default : { ...loaded?.default, ...loaded };
  functions.push({ path, pattern, own });
}

function parsed(body, type = "") {
  if (/json/.test(type)) return body.length ? JSON.parse(body) : {};
  if (/urlencoded/.test(type)) return Object.fromEntries(new URLSearchParams(String(body)));
  return /^text/.test(type) ? String(body) : body.length ? body : undefined;
}

// Vercel parses the body, and still lets the function read it as a stream.
function withHelpers(request, response, url, body) {
  const again = new PassThrough().end(body);
  const { on } = request;
  request.on = request.addListener = (name, listener) => (/^(data|end|readable)$/.test(name) ? (again.on(name, listener), request) : on.call(request, name, listener));
  request.read = again.read.bind(again);
  request[Symbol.asyncIterator] = again[Symbol.asyncIterator].bind(again);
  request.query = Object.fromEntries(url.searchParams);
  request.cookies = Object.fromEntries(new URLSearchParams(request.headers.cookie?.replace(/; */g, "&")));
  Object.defineProperty(request, "body", { configurable: true, get: () => parsed(body, request.headers["content-type"]), set(value) { Object.defineProperty(this, "body", { value }); } });
  response.status = (status) => Object.assign(response, { statusCode: status });
  response.json = (value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));
  response.send = (value) => (typeof value === "object" && !Buffer.isBuffer(value) ? response.json(value) : response.end(value));
  response.redirect = (...given) => response.writeHead(given.length > 1 ? given[0] : 307, { location: given.at(-1) }).end();
}

async function serve(request, response) {
  const { method, headers } = request;
  const url = new URL(request.url, `http://${headers.host}`);
  const matching = functions.filter(({ pattern }) => pattern.test(url.pathname));
  const { own, path, pattern } = matching.find((found) => !found.path.includes("{")) ?? matching[0] ?? {};
  if (!own) return response.writeHead(404).end();
  for (const [name, value] of Object.entries(pattern.exec(url.pathname).groups ?? {})) url.searchParams.set(name, value);
  const body = await buffer(request);
  const isNetlify = path.startsWith("/.netlify");
  if (isNetlify && own.handler) {
    const event = { httpMethod: method, headers, path: url.pathname, body: String(body), isBase64Encoded: false };
    const answer = await own.handler({ ...event, queryStringParameters: Object.fromEntries(url.searchParams) }, {});
    return response.writeHead(answer.statusCode, answer.headers).end(answer.body);
  }
  const ofTheWeb = own[method] ?? own.default?.fetch ?? ((isNetlify || own.config?.runtime === "edge") && own.default);
  if (ofTheWeb) {
    const answer = await ofTheWeb(new Request(url, { method, headers, body: body.length ? body : undefined }), {});
    return response.writeHead(answer.status, [...answer.headers].flat()).end(Buffer.from(await answer.arrayBuffer()));
  }
  if (typeof own.default !== "function") return response.writeHead(own.default || METHODS.some((name) => own[name]) ? 405 : 500).end();
  withHelpers(request, response, url, body);
  await own.default(request, response);
}

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const app = functions[0].path ? undefined : functions[0].own.default;
const guarded = (request, response) => serve(request, response).catch((error) => {
  console.error(error);
  (response.headersSent ? response : response.writeHead(500)).end();
});
createServer(app ?? guarded).listen(Number(process.env.PORT), "127.0.0.1");
