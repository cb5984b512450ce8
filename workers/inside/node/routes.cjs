// Asks the running framework for its routes.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const { METHOD, MOUNT, expressApps, fastifyRoutes, instances, servers, stackOfApp } = require("./frameworks.cjs");
const { scripts } = require("./inspector.cjs");
const { instancesOf, placeOf, scopesOf, wrappedBy } = require("./scopes.cjs");
const { originOf } = require("./sourcemaps.cjs");

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const FASTIFY_HOOKS = ["onRequest", "preParsing", "preValidation", "preHandler"];

let found;

const join = (prefix, path) => `${prefix}/${path}`.replace(/\/+/g, "/").replace(/(.)\/$/, "$1");
const isApp = (handler) => typeof handler?.handle === "function" && typeof handler.set === "function";
const isWithin = (path, prefix) => `${path}/`.startsWith(prefix.replace(/\/?\*?$/, "/"));
const methodsOf = (method) => (/^_?all$/i.test(method) ? ["GET", "POST"] : [method.toUpperCase()]);

// `guards` are the middleware mounted on a path or in a router, which belong to the routes after them.
function* express(stack, prefix, inherited, everything) {
  const guards = [...inherited];
  for (const layer of stack) {
    const { paths = ["/"], handler = layer.handle } = layer[MOUNT] ?? {};
    const texts = (layer.route ? [layer.route.path].flat() : paths).filter((path) => typeof path === "string");
    for (const path of texts.map((text) => join(prefix, text))) {
      const applying = guards.filter((guard) => isWithin(path, guard.path));
      if (layer.route) {
        for (const name of Object.keys(layer.route.methods)) {
          const own = layer.route.stack.filter(({ method }) => !method || method === name).map(({ handle }) => handle);
          const handlers = [...applying.map((guard) => guard.handler), ...own];
          for (const method of methodsOf(name)) yield { method, path, handlers };
        }
      } else if (isApp(handler) || Array.isArray(handler.stack)) {
        everything.push(handler);
        yield* express(handler.stack ?? stackOfApp(handler), path, guards, everything);
      } else if (path !== "/" && handler.length === 2 && placeOf(handler)) {
        // With no `next`, it answers whatever comes there.
        yield { method: "POST", path, handlers: [...applying.map((guard) => guard.handler), handler] };
      } else {
        everything.push(handler);
        if (path !== "/" || prefix) guards.push({ path, handler });
      }
    }
  }
}

function* fastify() {
  for (const route of fastifyRoutes) {
    const handlers = [...FASTIFY_HOOKS.flatMap((name) => route[name] ?? []), route.handler];
    const shared = route.instance.getSchemas();
    const schemas = {
      body_schema: jsonSchema(route.schema?.body, shared),
      query_schema: jsonSchema(route.schema?.querystring ?? route.schema?.query, shared),
    };
    if (schemas.body_schema) schemas.body_type = "json";
    for (const method of [route.method].flat()) yield { method, path: route.url, handlers, schemas };
  }
}

function jsonSchema(schema, shared) {
  if (!schema) return undefined;
  try {
    const plain = schema.toJSONSchema?.() ?? (schema._def ? undefined : schema.valueOf());
    return JSON.parse(JSON.stringify(plain, (_, node) => shared[node?.$ref?.replace(/#$/, "")] ?? node));
  } catch {
    return undefined;
  }
}

function* koa(everything) {
  for (const middleware of instances.flatMap((app) => app.middleware ?? [])) {
    everything.push(middleware);
    for (const { methods, path, stack } of middleware.router?.stack ?? []) {
      if (typeof path === "string") for (const method of methods) yield { method, path, handlers: stack };
    }
  }
}

// A Hono app hands its server a bare function, so it is found on the heap. Sub-apps are copied into the largest.
async function hono(everything) {
  const urls = Array.from(scripts.values(), (script) => script.url);
  const url = urls.find((name) => /\/node_modules\/hono\/dist\/(cjs\/)?hono-base\.js$/.test(name));
  if (!url) return [];
  const { HonoBase } = url.includes("/cjs/") ? require(url.replace("file://", "")) : await import(url);
  const tables = Array.from(instancesOf(HonoBase.prototype), (app) => app.routes ?? []);
  const [table = []] = tables.sort((one, other) => other.length - one.length);
  everything.push(...table.map(({ handler }) => handler));
  const isGuard = ({ method, path, handler }) => method === "ALL" && (handler.length > 1 || path.endsWith("*"));
  return table.filter((entry) => !isGuard(entry)).flatMap(({ method, path }) => {
    const applies = (entry) =>
      isGuard(entry) ? entry.path !== "/*" && isWithin(path, entry.path) : entry.method === method && entry.path === path;
    const handlers = table.filter(applies).map(({ handler }) => handler);
    return methodsOf(method).map((name) => ({ method: name, path, handlers }));
  });
}

// Every route with its handlers, and every other function or app object that serves requests.
async function discover() {
  if (!found?.routes.length) {
    const everything = servers.flatMap((server) => server.listeners("request"));
    // Socket.IO and its like put a listener of their own in the app's place.
    const listening = everything.filter(isApp);
    const apps = listening.length ? listening : expressApps.filter((app) => !app.parent).slice(0, 1);
    const routes = [
      ...apps.flatMap((app) => [...express(stackOfApp(app), "", [], everything)]),
      ...fastify(),
      ...koa(everything),
      ...(await hono(everything)),
    ];
    found = { routes, everything, apps };
  }
  return found;
}

// Compiled TypeScript has other line numbers than its source, where the route's own path is the better guide.
function lineOf({ file, line }, { method, path }) {
  if (!/\.[cm]?tsx?$/.test(file)) return line;
  const call = new RegExp(`\\.${method}\\s*(?:<.*>)?\\(\\s*["'\`]([^"'\`]*)`, "i");
  const lines = readFileSync(`/app/${file}`, "utf8").split("\n");
  const lengths = lines.map((text) => call.exec(text)?.[1]).map((own) => (own && path.endsWith(own) ? own.length : 0));
  return lengths.indexOf(Math.max(...lengths)) + 1;
}

// The app's own code behind a handler. A wrapper such as `asyncHandler(fn)` is followed by what it wraps.
function codeOf(handler, depth = 0) {
  const own = wrappedBy(handler).filter((fn) => typeof fn === "function" && placeOf(fn));
  return own.flatMap((fn) => {
    const [innermost, outer] = depth < 2 && String(fn).length < 400 ? scopesOf(fn) : [];
    const captured = outer ? Object.values(innermost.object).filter((value) => typeof value === "function") : [];
    return [fn, ...(captured.length === 1 ? codeOf(captured[0], depth + 1) : [])];
  });
}

// A controller's method in its TypeScript, which has the decorators and the body's type that compiling moves away.
function asWritten({ file, line }) {
  const lines = readFileSync(`/app/${file}`, "utf8").split("\n");
  let first = line - 1;
  while (first > 0 && /^\s+@/.test(lines[first - 1])) first -= 1;
  const indent = /^\s*/.exec(lines[first])[0];
  const last = lines.findIndex((text, at) => at >= line - 1 && text.trimEnd() === `${indent}}`);
  return lines.slice(first, last < 0 ? line : last + 1).join("\n");
}

async function describe() {
  const described = new Map();
  for (const route of (await discover()).routes) {
    const own = route.handlers.filter((handler) => typeof handler === "function").flatMap((fn) => codeOf(fn[METHOD] ?? fn));
    const place = own.length ? placeOf(own.at(-1)) : null;
    const path = route.path.replace(/\{(\/[^}]*)\}/g, "$1").replace(/[:*](\w+)(\([^)]*\)|\{[^}]*\})?\??/g, "{$1}");
    const key = `${route.method} ${path}`;
    if (!METHODS.includes(route.method)) continue;
    const source = [described.get(key)?.source, ...own.map(String)].filter(Boolean);
    const compiled = place && existsSync(`/app/${place.file}.map`);
    const origin = compiled && originOf(`/app/${place.file}`, place.line, place.column + 1);
    const where = origin || (place ? { file: place.file, line: lineOf(place, route) } : {});
    if (origin && route.handlers.some((handler) => handler?.[METHOD])) source.splice(0, Infinity, asWritten(origin));
    described.set(key, { method: route.method, path, source: [...new Set(source)].join("\n"), ...where, ...route.schemas });
  }
  return [...described.values()];
}

module.exports = { describe, discover };
