// The agent's one session with V8's inspector, and the scripts that it has seen.
"use strict";

const { Session } = require("node:inspector");

const session = new Session();
// By id: `{ url, sourceMapURL }`.
const scripts = new Map();
let listing;

// Node answers within the call, and Deno later.
const ask = (method, parameters) =>
  new Promise((resolve, reject) => {
    session.post(method, parameters, (error, result) => (error ? reject(error) : resolve(result)));
  });

function post(method, parameters) {
  let outcome;
  session.post(method, parameters, (error, result) => (outcome = { error, result }));
  if (outcome.error) throw outcome.error;
  return outcome.result;
}

// Put off until it is needed, since it slows the loading of every module.
function listScripts() {
  if (listing) return listing;
  session.on("Debugger.scriptParsed", ({ params: { scriptId, url, sourceMapURL } }) => {
    if (url) scripts.set(scriptId, { url, sourceMapURL });
  });
  const enabled = ask("Debugger.enable", { maxScriptsCacheSize: 0 });
  return (listing = Promise.all([enabled, ask("Debugger.setSkipAllPauses", { skip: true })]));
}

session.connect();

module.exports = { ask, post, listScripts, scripts };
