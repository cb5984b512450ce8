// Runs a patch once a CommonJS file has loaded, whether it was required or imported.
"use strict";

const Module = require("node:module");

const patches = [];
const load = Module.prototype.load;
Module.prototype.load = function (filename) {
  const result = load.call(this, filename);
  for (const [ending, patch] of patches) if (filename.endsWith(ending)) patch(this.exports, this);
  return result;
};

exports.afterLoad = (file, patch) => patches.push([`/node_modules/${file}`, patch]);

exports.isAppFile = (path) => /^(file:\/\/)?\/app\//.test(path) && !path.includes("/node_modules/");

// The prototype of node:sqlite's databases, where there is one. Loading it would print a warning.
exports.builtInSqlite = () => {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const prototype = process.getBuiltinModule?.("node:sqlite")?.DatabaseSync.prototype;
  process.emitWarning = emitWarning;
  return prototype;
};
