// Puts the app's objects back as they were, in place. A variable that was assigned anew stays as it is.
// The worker checks the outcome, so this may fall short.
"use strict";

const { types } = require("node:util");
const memory = require("./memory.cjs");

let restorers = [];

function restorerOf(thing) {
  if (types.isMap(thing) || types.isSet(thing)) {
    const entries = [...thing.entries()];
    return () => {
      thing.clear();
      for (const [key, value] of entries) types.isMap(thing) ? thing.set(key, value) : thing.add(key);
    };
  }
  const properties = Object.getOwnPropertyDescriptors(thing);
  return () => {
    for (const name of Object.keys(thing)) if (!Object.hasOwn(properties, name)) Reflect.deleteProperty(thing, name);
    for (const [name, property] of Object.entries(properties)) Reflect.defineProperty(thing, name, property);
  };
}

// A library's cache keeps its own accounts of what it holds.
const isPlain = (thing) => !Buffer.isBuffer(thing) && !memory.isBox(thing);

exports.take = async () => void (restorers = [...(await memory.objects())].filter(isPlain).map(restorerOf));

exports.rewind = () => restorers.forEach((restore) => restore());
