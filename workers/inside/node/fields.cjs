// Tells which fields a handler looked for in a request and did not find, however it got to the body.
// It watches only JSON that begins with the driver's mark, which is white space.
"use strict";

const MARK = "{ \t ";
const MOST = 200;
const NO_FIELD = /^(then|toJSON|constructor|length|[_$].*|.*\W.*)$/;

const missed = new Set();

function watched(body) {
  const note = (name) => typeof name === "string" && !NO_FIELD.test(name) && missed.size < MOST && missed.add(name);
  return new Proxy(body, {
    get: (target, name) => (name in target ? target[name] : void note(name)),
    has: (target, name) => name in target || (note(name), false),
  });
}

exports.install = () => {
  const { parse } = JSON;
  JSON.parse = (text, reviver) =>
    typeof text === "string" && text.startsWith(MARK) ? watched(parse(text, reviver)) : parse(text, reviver);
  // Deno's own does not go through JSON.parse.
  if (globalThis.Deno) {
    Request.prototype.json = async function () {
      return JSON.parse(await this.text());
    };
  }
};

exports.take = () => {
  const fields = [...missed];
  missed.clear();
  return { fields };
};
