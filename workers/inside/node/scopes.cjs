// Looks inside functions through an inspector session: where they were written, and what they close over.
"use strict";

const { isAppFile } = require("./hooks.cjs");
const { post, listScripts, scripts } = require("./inspector.cjs");

const HATCH = Symbol.for("twinproof.hatch");
const hatch = {};
Object.defineProperty(globalThis, HATCH, { value: hatch });

const places = new WeakMap();
const objectGroup = "twinproof";
const SELF = "function () { return this }";
const KEEP = "function (...values) { this.value = values }";

listScripts();

const hatchId = post("Runtime.evaluate", { expression: 'globalThis[Symbol.for("twinproof.hatch")]' }).result.objectId;

// Whatever the inspector evaluates is a new script, which slows every later reading of coverage. So these two
// work on one object that it already knows, and the second takes many values at once.
function remote(value) {
  hatch.value = value;
  return post("Runtime.getProperties", { objectId: holderId(), ownProperties: true }).result[0].value.objectId;
}

// What is read from an object joins its group, and is released with it.
let grouped;
const holderId = () =>
  (grouped ??= post("Runtime.callFunctionOn", { objectId: hatchId, functionDeclaration: SELF, objectGroup }).result.objectId);

function locals(objectIds) {
  const given = objectIds.map((objectId) => ({ objectId }));
  post("Runtime.callFunctionOn", { objectId: hatchId, functionDeclaration: KEEP, arguments: given });
  return hatch.value;
}

const local = (objectId) => locals([objectId])[0];

const propertiesOf = (value) => post("Runtime.getProperties", { objectId: remote(value), ownProperties: true });

function internal(value, name) {
  return propertiesOf(value).internalProperties?.find((property) => property.name === name)?.value;
}

// The file and line of a function of the app's own, else null.
function placeOf(fn) {
  if (!places.has(fn)) {
    const location = internal(fn, "[[FunctionLocation]]")?.value;
    const url = scripts.get(location?.scriptId)?.url ?? "";
    const file = isAppFile(url) && decodeURIComponent(url.replace(/^(file:\/\/)?\/app\/|\?.*/g, ""));
    places.set(fn, file ? { file, line: location.lineNumber + 1, column: location.columnNumber + 1 } : null);
  }
  return places.get(fn);
}

// A copy of each scope that a function sees, innermost first, as `{ description, object }`.
const scopesOf = (fn) => scopesOfEach([fn])[0];

function scopesOfEach(functions) {
  const ids = functions.map((fn) => internal(fn, "[[Scopes]]")?.objectId);
  const lists = locals(ids.filter(Boolean));
  return ids.map((id) => (id ? Array.from(lists.shift()).filter(({ description }) => description !== "Global") : []));
}

// The app's functions that a library's wrapper or `bind` hides, and the object that one is bound to.
function wrappedBy(fn, depth = 0) {
  if (placeOf(fn)) return [fn];
  if (depth > 1) return [];
  const bound = ["[[TargetFunction]]", "[[BoundThis]]"].map((name) => internal(fn, name)?.objectId).filter(Boolean);
  if (bound.length) return bound.map(local);
  const [innermost] = scopesOf(fn);
  if (!innermost?.description.startsWith("Closure (")) return [];
  const inner = Object.values(innermost.object).filter((value) => typeof value === "function");
  return inner.flatMap((value) => wrappedBy(value, depth + 1));
}

function privateFields(instance) {
  const fields = (propertiesOf(instance).privateProperties ?? []).filter(({ value }) => value);
  return fields.map(({ name, value }) => [name, value.objectId ? local(value.objectId) : value.value]);
}

function instancesOf(prototype) {
  return local(post("Runtime.queryObjects", { prototypeObjectId: remote(prototype), objectGroup }).objects.objectId);
}

function release() {
  post("Runtime.releaseObjectGroup", { objectGroup });
  grouped = undefined;
}

module.exports = { placeOf, scopesOf, scopesOfEach, wrappedBy, privateFields, instancesOf, release };
