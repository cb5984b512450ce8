// Looks inside functions through an inspector session: where they were written, and what they close over.
"use strict";

const { isAppFile } = require("./hooks.cjs");
const { post, listScripts, scripts } = require("./inspector.cjs");

const HATCH = Symbol.for("twinproof.hatch");
const hatch = {};
Object.defineProperty(globalThis, HATCH, { value: hatch });

const places = new WeakMap();
const objectGroup = "twinproof";

listScripts();

function remote(value) {
  hatch.value = value;
  const expression = 'globalThis[Symbol.for("twinproof.hatch")].value';
  return post("Runtime.evaluate", { expression, objectGroup }).result.objectId;
}

function local(objectId) {
  const functionDeclaration = 'function () { globalThis[Symbol.for("twinproof.hatch")].value = this }';
  post("Runtime.callFunctionOn", { objectId, functionDeclaration });
  return hatch.value;
}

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
function scopesOf(fn) {
  const list = internal(fn, "[[Scopes]]");
  return list ? Array.from(local(list.objectId)).filter(({ description }) => description !== "Global") : [];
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

const release = () => post("Runtime.releaseObjectGroup", { objectGroup });

module.exports = { placeOf, scopesOf, wrappedBy, privateFields, instancesOf, release };
