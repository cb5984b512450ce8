// Counts write statements to SQLite, and fails those that the supervisor has picked. See its writes.py.
"use strict";

const { existsSync, openSync, readFileSync, writeSync, fstatSync } = require("node:fs");
const { afterLoad, builtInSqlite } = require("./hooks.cjs");

const FAILING = "/run/twinproof/failing-writes";
const WRITE = /(^|;)(\s|--.*\n|\/\*.*?\*\/)*(WITH\b[^]*\)\s*)?(INSERT|UPDATE|DELETE|REPLACE)\s/i;

let tally;
let within = false;

// The error for this statement, if it is to fail.
function refusal(sql, code = "SQLITE_IOERR") {
  if (exports.own || !WRITE.test(sql) || !existsSync(FAILING)) return undefined;
  tally ??= openSync("/run/twinproof/writes", "a");
  writeSync(tally, ".");
  const position = fstatSync(tally).size;
  const [first, last] = JSON.parse(readFileSync(FAILING, "utf8"));
  if (position < first || position > last) return undefined;
  return Object.assign(new Error("disk I/O error"), { name: "SqliteError", code, errno: 10, errcode: 10 });
}

function guard(holder, names, sqlOf, code) {
  for (const name of names) {
    const method = holder[name];
    if (!method) continue;
    holder[name] = function (...given) {
      // libsql's `all` calls its `iterate`.
      if (within) return method.apply(this, given);
      const error = refusal(sqlOf(this, given), code);
      if (error) throw error;
      within = name === "all";
      try {
        return method.apply(this, given);
      } finally {
        within = false;
      }
    };
  }
}

// For drivers whose calls return their result.
function guardDatabase(prototype, code) {
  const { prepare } = prototype;
  prototype.prepare = function (sql, ...rest) {
    const statement = prepare.call(this, sql, ...rest);
    if (WRITE.test(sql)) guard(statement, ["run", "get", "all", "iterate"], () => sql, code);
    return statement;
  };
  guard(prototype, ["exec"], (_, [sql]) => sql, code);
}

// The sqlite3 package runs every statement through these, and reports to a callback or as an event.
function guardCallbacks({ prototype }) {
  for (const name of ["run", "get", "all", "each"]) {
    const method = prototype[name];
    prototype[name] = function (...given) {
      const error = refusal(this.sql);
      if (!error) return method.apply(this, given);
      const callback = given.find((part) => typeof part === "function");
      setImmediate(() => (callback ? callback.call(this, error) : this.emit("error", error)));
      return this;
    };
  }
}

exports.install = () => {
  afterLoad("better-sqlite3/lib/database.js", ({ prototype }) => guardDatabase(prototype));
  afterLoad("libsql/index.js", ({ prototype }) => prototype?.prepare && guardDatabase(prototype));
  afterLoad("sqlite3/lib/sqlite3.js", ({ Statement }) => guardCallbacks(Statement));
  if (builtInSqlite()) guardDatabase(builtInSqlite(), "ERR_SQLITE_ERROR");
};
