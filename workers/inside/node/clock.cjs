// The virtual clock: real time plus an offset that the supervisor moves, and the timers that follow it.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const { readFileSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const timers = require("node:timers");
const timerPromises = require("node:timers/promises");
const { promisify } = require("node:util");
const vm = require("node:vm");
const { isAppFile } = require("./hooks.cjs");

// Their timers keep connections and buffers tidy, and are no work of the app's. They stay on real time.
const HOUSEKEEPING = new RegExp(
  "^(pg|pg-pool|postgres|ioredis|@redis/.*|mysql2|mongodb|mongoose|tarn|sequelize-pool|generic-pool|undici|" +
    "agentkeepalive|ws|engine\\.io|fastify|avvio|@hono/node-server|next|tsx|esbuild|thread-stream|sonic-boom|" +
    "nodemailer|@supabase/(auth|realtime|gotrue)-js|@sentry.*|@opentelemetry/.*|posthog-node)$",
);
const SCHEDULERS = /^(node-cron|cron|croner|node-schedule|long-timeout|toad-scheduler)$/;
const LONGEST = 2 ** 31 - 1;

const real = {
  setTimeout: timers.setTimeout,
  clearTimeout: timers.clearTimeout,
  setImmediate: timers.setImmediate,
  dateNow: Date.now,
  elapsed: performance.now.bind(performance),
};
const pending = new Map();
let offset = Number(readFileSync("/run/twinproof/clock", "utf8")) * 1000;
let lastId = 1e9;
let fired = 0;

const elapsed = () => real.elapsed() + offset;

class Timeout {
  #handle;
  #referenced = true;
  #cleared = false;

  constructor(callback, delay, values, repeats, origin) {
    Object.assign(this, origin, { id: ++lastId, callback, repeats });
    this.delay = delay >= 1 && delay <= LONGEST ? Number(delay) : 1;
    this.run = AsyncResource.bind(() => callback.apply(this, values));
    this.refresh();
  }

  refresh() {
    if (this.#cleared) return this;
    this.due = elapsed() + this.delay;
    pending.set(this.id, this);
    return this.arm();
  }

  arm() {
    real.clearTimeout(this.#handle);
    this.#handle = real.setTimeout(() => this.fire(), Math.max(0, Math.ceil(this.due - elapsed())));
    if (!this.#referenced) this.#handle.unref();
    return this;
  }

  fire() {
    real.clearTimeout(this.#handle);
    if (this.isWork) fired += 1;
    pending.delete(this.id);
    if (this.repeats) this.refresh();
    this.run();
  }

  get isWork() {
    // In a bundle, libraries look like the app. Theirs are the intervals that keep nothing alive.
    if (this.repeats && !this.#referenced && this.site.includes("/.next/")) return false;
    return !this.library || SCHEDULERS.test(this.library) || (this.#referenced && !this.repeats);
  }

  close() {
    this.#cleared = true;
    real.clearTimeout(this.#handle);
    pending.delete(this.id);
    return this;
  }

  ref() {
    this.#referenced = true;
    this.#handle.ref();
    return this;
  }

  unref() {
    this.#referenced = false;
    this.#handle.unref();
    return this;
  }

  hasRef() {
    return this.#referenced;
  }

  [Symbol.toPrimitive]() {
    return this.id;
  }

  [Symbol.dispose ?? Symbol("dispose")]() {
    this.close();
  }
}

// Where a timer comes from, or null for one that stays on real time.
function originOf(entry) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = {};
  Error.prepareStackTrace = (_, frames) => frames;
  Error.stackTraceLimit = 8;
  Error.captureStackTrace(holder, entry);
  const frames = Array.isArray(holder.stack) ? holder.stack.filter((frame) => frame.getFileName()) : [];
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });

  const caller = frames[0]?.getFileName() ?? "";
  const library = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(caller)?.[1] ?? "";
  if (/^(node|ext):/.test(caller) || HOUSEKEEPING.test(library)) return null;
  const lines = frames.filter((frame) => isAppFile(frame.getFileName())).slice(0, 3);
  const site = lines.map((frame) => `${frame.getFileName()}:${frame.getLineNumber()}:${frame.getColumnNumber()}`);
  return { library, site: [library, ...site].join(" ") };
}

function virtual(original, repeats) {
  return function set(callback, delay, ...values) {
    const origin = typeof callback === "function" && originOf(set);
    return origin ? new Timeout(callback, delay, values, repeats, origin) : original(callback, delay, ...values);
  };
}

function clearing(original) {
  return (timer) => {
    const ours = timer instanceof Timeout ? timer : typeof timer !== "object" && pending.get(Number(timer));
    return void (ours ? ours.close() : original(timer));
  };
}

function sleep(delay, value, { signal, ref = true } = {}) {
  const origin = originOf(sleep) ?? { library: "node", site: "node" };
  return new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error("The operation was aborted", { cause: signal.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const finish = () => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    };
    const timer = new Timeout(finish, delay, [], false, origin);
    if (!ref) timer.unref();
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort, { once: true });
  });
}

function installTimers() {
  for (const holder of [globalThis, timers]) {
    holder.setTimeout = Object.assign(virtual(holder.setTimeout, false), { [promisify.custom]: sleep });
    holder.setInterval = virtual(holder.setInterval, true);
    holder.clearTimeout = clearing(holder.clearTimeout);
    holder.clearInterval = clearing(holder.clearInterval);
  }
  timerPromises.setTimeout = sleep;
  timerPromises.scheduler.wait = (delay, options) => sleep(delay, undefined, options);
  timerPromises.setInterval = async function* (delay, value, options) {
    for (;;) yield await sleep(delay, value, options);
  };
  syncBuiltinESMExports();
}

// It is also run from its text in other realms, so it may use nothing around it.
function installDate(now) {
  Date.now = now;
  globalThis.Date = new Proxy(Date, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [now()], subclass),
    apply: (target) => new target(now()).toString(),
  });
  Date.prototype.constructor = Date;
}

function installTime() {
  const now = () => Math.floor(real.dateNow() + offset);
  installDate(now);
  // Next.js runs middleware in a realm of its own, where a session token is checked against that realm's Date.
  const { createContext } = vm;
  vm.createContext = (...given) => {
    const isNew = !(given[0] && typeof given[0] === "object" && vm.isContext(given[0]));
    const context = createContext(...given);
    if (isNew) vm.runInContext(`(${installDate})`, context)(now);
    return context;
  };
  performance.now = elapsed;
  const { uptime, hrtime } = process;
  const bigint = () => hrtime.bigint() + BigInt(Math.round(offset * 1e6));
  process.uptime = () => uptime() + offset / 1000;
  process.hrtime = ([seconds, nanoseconds] = [0, 0]) => {
    const since = bigint() - BigInt(seconds) * 1000000000n - BigInt(nanoseconds);
    return [Number(since / 1000000000n), Number(since % 1000000000n)];
  };
  process.hrtime.bigint = bigint;
}

function describe(timer) {
  const kind = SCHEDULERS.test(timer.library) ? "scheduler" : timer.repeats ? "interval" : "once";
  // Older node-cron wakes every second to compare the time with its patterns.
  const byMinute = timer.library === "node-cron" && timer.delay === 1000;
  const dueIn = byMinute ? 60050 - (Date.now() % 60000) : timer.due - elapsed();
  return [timer.id, timer.site, dueIn / 1000, timer.delay / 1000, kind];
}

exports.install = () => {
  installTime();
  installTimers();
};

exports.callbacks = () => [...pending.values()].map((timer) => timer.callback);

exports.report = () => ({ timers: [...pending.values()].filter((timer) => timer.isWork).map(describe), fired });

exports.move = (seconds, early) => {
  offset = seconds * 1000;
  for (const timer of [...pending.values()].sort((one, other) => one.due - other.due)) {
    const { due } = timer;
    if (due > elapsed() && !early.includes(timer.id)) timer.arm();
    else real.setImmediate(() => pending.has(timer.id) && timer.due === due && timer.fire());
  }
  return new Promise((resolve) => real.setImmediate(resolve));
};
