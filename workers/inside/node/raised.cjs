// Notes the errors that get logged, or that reach a framework's error handling.
"use strict";

const channels = require("node:diagnostics_channel");
const { afterLoad, isAppFile } = require("./hooks.cjs");
const { originOf, pathOf } = require("./sourcemaps.cjs");

const MOST = 100;
const FRAME = /^\s+at (?:.*? \(|async )?((?:file:\/\/)?\/.+):(\d+):(\d+)\)?$/gm;

const stacks = new Set();

function note(thing) {
  let stack = typeof thing === "string" ? thing : thing instanceof Error ? thing.stack : undefined;
  // Drizzle's errors quote the query, and keep the database's own words in their cause.
  const cause = thing instanceof Error && thing.cause?.message;
  if (typeof cause === "string" && typeof stack === "string" && !stack.includes(cause)) {
    stack = stack.replace(": ", () => `: ${cause}: `);
  }
  if (stacks.size < MOST && typeof stack === "string" && stack.includes("\n    at ")) stacks.add(stack);
}

function before(holder, name, look) {
  if (typeof holder[name] !== "function") return;
  holder[name] = new Proxy(holder[name], {
    apply(target, self, given) {
      look(given);
      return Reflect.apply(target, self, given);
    },
  });
}

exports.install = () => {
  for (const level of ["error", "warn", "log"]) before(console, level, (given) => given.forEach(note));
  const first = ([error]) => note(error);
  afterLoad("router/lib/layer.js", ({ prototype }) => prototype && before(prototype, "handleError", first));
  afterLoad("express/lib/router/layer.js", ({ prototype }) => before(prototype, "handle_error", first));
  afterLoad("@nestjs/core/exceptions/exceptions-handler.js", ({ ExceptionsHandler: { prototype } }) => {
    before(prototype, "next", ([error]) => error?.getStatus || note(error));
  });
  channels.subscribe("fastify.initialization", ({ fastify }) => {
    fastify.addHook("onError", async (_request, _reply, error) => note(error));
  });
};

exports.take = () => {
  const raised = [...stacks].map((stack) => {
    const [, kind = "Error", message] = /^(?:([\w$.]+)(?: \[\w+\])?: )?([^]*?)\n {4}at /.exec(stack);
    const own = [...stack.matchAll(FRAME)].filter(([, url]) => isAppFile(url));
    let origin;
    own.some(([, url, line, column]) => (origin = originOf(pathOf(url), Number(line), Number(column))));
    // Prisma quotes the code and the arguments of a call, and says last what is wrong with it.
    const said = kind.startsWith("PrismaClient") ? message.trim().replace(/\n[^]*\n/, " ") : message;
    return [kind, said.slice(0, 500), origin?.file ?? "", origin?.line ?? 0];
  });
  stacks.clear();
  return { raised };
};
