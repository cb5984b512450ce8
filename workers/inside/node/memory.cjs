// Reads the state that the app's own modules hold. It calls none of the app's code: no getter, no toJSON.
//
// Variables live in scopes, and a scope is reached through a function that sees it. The walk starts from route
// handlers, timers and exports, and follows every function of the app's that it meets.
"use strict";

const { existsSync, readdirSync, readFileSync } = require("node:fs");
const { builtinModules } = require("node:module");
const { dirname, join } = require("node:path");
const { types } = require("node:util");
const clock = require("./clock.cjs");
const { instances, builtInNames } = require("./frameworks.cjs");
const { isAppFile } = require("./hooks.cjs");

const MAX_VALUES = 300000;
const MAX_DEPTH = 24;
const MAX_SCOPES = 2000;
const SKIP = undefined;
const WRAPPER_NAMES = new Set(["exports", "module", "require", "__filename", "__dirname"]);
const EXPRESS_SETTINGS = /^(settings|env|etag|views?|x-powered-by)$| /;
const RUNTIME_GLOBALS = /^(_*NEXT_|_*next[A-Z_]|__incrementalCache|_traceGlobals|TURBOPACK|EdgeRuntime)/;
const BUILT = /^(node_modules|\.(next|nuxt|output|svelte-kit|generated))$/;
// Library containers whose content is the app's.
const BOXES = {
  LRUCache: (cache) => new Map(cache.entries()),
  TTLCache: (cache) => new Map(cache.entries()),
  NodeCache: (cache) => cache.data,
  Low: (database) => database.data,
  LowSync: (database) => database.data,
  Keyv: (keyv) => keyv.opts?.store,
};

// Bundled apps register their modules' variables here, since a bundle hides names and files.
const registry = (globalThis[Symbol.for("twinproof.modules")] ??= []);
const inspecting = !process.env.TWINPROOF_BUNDLED;
const scopes = inspecting ? require("./scopes.cjs") : null;

const met = new WeakSet();
const libraryExports = new WeakSet([globalThis, process.env]);
const holders = [];
let knownModules = 0;
let sent = new Map();

const ownValues = (object) =>
  Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name, property]) => "value" in property && property.enumerable && !/^_(events|maxListeners)/.test(name))
    .map(([name, { value }]) => [name, value]);

const labelOf = (file) => file.replace(/^\/app\/|\.[cm]?[jt]sx?$/g, "");

class Walk {
  left = MAX_VALUES;
  cut = false;
  functions = [];
  classes = new Set();
  // If it is set, it gains each object that is read.
  met;
  #open = new Set();

  value(thing) {
    this.left -= 1;
    if (typeof thing === "function") return void this.functions.push(thing);
    if (typeof thing === "bigint") return Number.isSafeInteger(Number(thing)) ? Number(thing) : String(thing);
    if (typeof thing === "number") return Number.isFinite(thing) ? thing : String(thing);
    if (typeof thing === "string") return thing.toWellFormed?.() ?? thing;
    if (typeof thing !== "object" || thing === null) return typeof thing === "symbol" ? SKIP : thing;
    if (this.#open.has(thing)) return "<cycle>";
    if (this.left < 0 || this.#open.size > MAX_DEPTH) return void (this.cut = true);
    this.#open.add(thing);
    const value = libraryExports.has(thing) || types.isProxy(thing) ? SKIP : this.#compound(thing);
    this.#open.delete(thing);
    if (kept(value)) this.met?.add(thing);
    return value;
  }

  #compound(thing) {
    if (Array.isArray(thing) || types.isSet(thing)) return [...thing].map((item) => this.value(item)).filter(kept);
    if (types.isMap(thing)) return this.#object([...Map.prototype.entries.call(thing)]);
    if (types.isDate(thing)) return Number.isNaN(thing.getTime()) ? null : thing.toISOString();
    if (Buffer.isBuffer(thing)) return thing.toString("hex");
    if (types.isModuleNamespaceObject(thing)) return this.#functionsOf(Object.values(thing));
    const prototype = Object.getPrototypeOf(thing);
    const maker = prototype && Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
    if (!prototype || !Object.getPrototypeOf(prototype)) return this.#plain(thing);
    if (typeof maker !== "function") return SKIP;
    if (this.#isOwn(maker)) {
      this.functions.push(maker);
      return this.#object([...ownValues(thing), ...(hasPrivateFields(maker) ? scopes.privateFields(thing) : [])]);
    }
    const name = maker.name.replace(/^_/, "");
    if (Object.hasOwn(BOXES, name)) return this.value(BOXES[name](thing));
    // The SDKs' entities, which apps keep as they came, are plain data in a class.
    const isData = Object.getOwnPropertyNames(prototype).length === 1 && typeof ownValues(thing)[0]?.[1] === "string";
    return isData ? this.#object(ownValues(thing)) : SKIP;
  }

  #plain(thing) {
    const entries = ownValues(thing);
    const functions = entries.map(([, value]) => value).filter((value) => typeof value === "function");
    if (thing.__esModule === true) return this.#functionsOf(functions);
    if (inspecting && functions.length > 2 && !functions.some((fn) => this.#isOwn(fn))) return SKIP;
    return this.#object(entries);
  }

  #functionsOf(values) {
    this.functions.push(...values.filter((value) => typeof value === "function" && this.#isOwn(value)));
  }

  #isOwn(fn) {
    return inspecting ? Boolean(scopes.placeOf(fn)) : this.classes.has(fn);
  }

  #object(entries) {
    const object = Object.create(null);
    for (const [key, item] of entries) {
      const value = this.value(item);
      if (kept(value)) object[typeof key === "string" ? key : JSON.stringify(this.value(key))] = value;
    }
    return object;
  }
}

const kept = (value) => value !== SKIP;

const privateFieldsByClass = new WeakMap();
function hasPrivateFields(maker) {
  if (!inspecting || typeof maker !== "function" || !scopes.placeOf(maker)) return false;
  if (!privateFieldsByClass.has(maker)) {
    privateFieldsByClass.set(maker, /\.#\w/.test(maker) || hasPrivateFields(Object.getPrototypeOf(maker)));
  }
  return privateFieldsByClass.get(maker);
}

function isSameScope(one, other) {
  const names = Object.keys(one);
  return names.length === Object.keys(other).length && names.every((name) => Object.is(one[name], other[name]));
}

const homes = new Map();

// The name of a module's variable, and how well it does for the object that it holds: 0 where that was made.
function homeOf(file, name) {
  const key = `${labelOf(file)}.${name}`;
  if (!homes.has(key)) {
    const text = existsSync(`/app/${file}`) ? readFileSync(`/app/${file}`, "utf8") : "";
    const word = name.replaceAll("$", "\\$");
    const named = `\\{[^}]*?(?:([\\w$]+)\\s+as\\s+)?(?<![\\w$])${word}\\s*(?:,[^}]*)?\\}`;
    const imported = new RegExp(`import\\s*(?:[\\w$]+\\s*,\\s*)?${named}\\s*from\\s*["'](\\.[^"']+)`).exec(text);
    const made = new RegExp(`(const|let|var)\\s+${word}\\s*(:[^=]+)?=\\s*([[{]|new\\s)`).test(text);
    const source = imported && `${labelOf(join(dirname(file), imported[2]))}.${imported[1] ?? name}`;
    homes.set(key, source ? [source, 1] : [key, made ? 0 : 2]);
  }
  return homes.get(key);
}

// Yields the variables of each scope that is new to this reading. `read` holds the scopes so far.
function* variablesOf(fn, read, chain = scopes.scopesOf(fn)) {
  const { file } = scopes.placeOf(fn);
  const label = labelOf(file);
  for (const [depth, { description, object }] of chain.entries()) {
    if (read.some((scope) => scope.label === label && isSameScope(scope.object, object))) continue;
    read.push({ label, object });
    const maker = depth < chain.length - 1 && /\((.+)\)/.exec(description)?.[1];
    for (const name of Object.keys(object)) {
      if (WRAPPER_NAMES.has(name)) continue;
      const [fullName, rank] = maker ? [`${label}.${maker}.${name}`, 1] : homeOf(file, name);
      yield [fullName, object[name], rank];
    }
  }
}

function* inspected(walk, served) {
  const read = [];
  const modules = Object.values(require.cache);
  if (modules.length !== knownModules) {
    knownModules = modules.length;
    const loaded = builtinModules.filter((name) => process.moduleLoadList.includes(`NativeModule ${name}`));
    const theirs = modules.filter(({ filename }) => !isAppFile(filename)).map((module) => module.exports);
    for (const exported of [...theirs, ...loaded.map((name) => require(name))]) {
      if (Object(exported) === exported) libraryExports.add(exported);
    }
  }
  const chains = scopes.scopesOfEach(holders);
  for (const [at, fn] of holders.entries()) yield* [...variablesOf(fn, read, chains[at]), ...staticsOf(fn)];

  walk.functions.push(...served.routes.flatMap((route) => route.handlers), ...served.everything);
  // A pending timeout's closure is work in progress. Only the module around it is state.
  const passing = new Set(clock.callbacks());
  const exported = modules.filter(({ filename }) => isAppFile(filename));
  for (const module of exported) walk.value(module.exports);
  walk.functions.push(...passing);
  for (const fn of walk.functions) {
    if (typeof fn !== "function" || met.has(fn)) continue;
    met.add(fn);
    if (!scopes.placeOf(fn)) {
      scopes.wrappedBy(fn).forEach((inner) => walk.value(inner));
      continue;
    }
    if (passing.has(fn) && scopes.scopesOf(fn).length > 1) continue;
    const variables = [...variablesOf(fn, read), ...staticsOf(fn)];
    // A wrapper around each of a large app's handlers holds that handler, and no state.
    if (variables.some(([, value]) => typeof value !== "function")) holders.push(fn);
    if (holders.length > MAX_SCOPES) return void (walk.cut = true);
    yield* variables;
  }
  for (const { filename, exports } of exported) {
    if (typeof exports !== "object" || exports === null) continue;
    const values = Object.getPrototypeOf(exports) === Object.prototype ? ownValues(exports) : [["exports", exports]];
    for (const [name, value] of values) yield [`${labelOf(filename)}.${name}`, value];
  }
}

function staticsOf(fn) {
  const fields = [...ownValues(fn), ...(hasPrivateFields(fn) ? scopes.privateFields(fn) : [])];
  return fields.map(([name, value]) => [`${labelOf(scopes.placeOf(fn).file)}.${fn.name}.${name}`, value]);
}

function* registered(walk) {
  const variables = [];
  for (const [file, readers] of registry) {
    for (const [name, read] of Object.entries(readers)) {
      try {
        variables.push([`${labelOf(file)}.${name}`, read()]);
      } catch {
        // Not a variable after all, or not set yet.
      }
    }
  }
  for (const [, value] of variables) if (typeof value === "function") walk.classes.add(value);
  yield* variables;
}

function* attached(served) {
  for (const app of served.apps) {
    for (const [name, value] of [...ownValues(app.locals), ...ownValues(app.settings)]) {
      if (!EXPRESS_SETTINGS.test(name)) yield [`app.${name}`, value];
    }
  }
  for (const app of instances) {
    const added = ownValues(app.context ?? app).filter(([name]) => !builtInNames.get(app)?.has(name));
    for (const [name, value] of added) yield [`app.${name}`, value];
  }
  for (const [name, value] of ownValues(globalThis)) {
    if (!builtInNames.get(globalThis).has(name) && !RUNTIME_GLOBALS.test(name)) {
      if (!globals.has(name)) globals.set(name, isNamedIn("/app", name));
      if (globals.get(name)) yield [`globalThis.${name}`, value];
    }
  }
}

// Whether each global is the app's own. A library's may be huge, as a highlighter's grammars are.
const globals = new Map();

function isNamedIn(folder, word) {
  return readdirSync(folder, { withFileTypes: true }).some((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return !BUILT.test(entry.name) && isNamedIn(path, word);
    return entry.isFile() && /\.[cm]?[jt]sx?$/.test(entry.name) && readFileSync(path, "utf8").includes(word);
  });
}

// Each variable's value as JSON, by name.
async function readAll(walk) {
  const served = inspecting ? await require("./routes.cjs").discover() : { apps: [] };
  const now = new Map();
  const shared = new Map();
  const show = (name, text) => {
    while (now.has(name)) name += "'";
    now.set(name, text);
  };
  for (const source of [registered(walk), attached(served), inspecting ? inspected(walk, served) : []]) {
    for (const [name, thing, rank = 1] of source) {
      const known = shared.get(thing);
      // An object that several modules see is one piece of state, named where it was made, in any order of imports.
      if (known) {
        if (rank < known.rank || (rank === known.rank && name < known.name)) Object.assign(known, { name, rank });
        continue;
      }
      const value = walk.value(thing);
      if (!kept(value)) continue;
      const text = JSON.stringify(value);
      if (typeof thing === "object" && thing !== null) shared.set(thing, { name, rank, text });
      else if (now.get(name) !== text) show(name, text);
    }
  }
  for (const { name, text } of shared.values()) show(name, text);
  scopes?.release();
  return now;
}

exports.isBox = (thing) => /^_?(LRU|TTL|Node)Cache$/.test(Object.getPrototypeOf(thing)?.constructor?.name);

exports.objects = async () => {
  const walk = Object.assign(new Walk(), { met: new Set() });
  await readAll(walk);
  return walk.met;
};

exports.changes = async () => {
  const walk = new Walk();
  const now = await readAll(walk);
  const changed = Object.fromEntries([...now].filter(([name, text]) => sent.get(name) !== text));
  for (const name of sent.keys()) if (!now.has(name)) changed[name] = null;
  sent = now;
  const gap = `The app's memory holds over ${MAX_VALUES} values or ${MAX_SCOPES} closures, or is nested too deeply.`;
  return { changed, gaps: walk.cut ? [gap] : [] };
};
