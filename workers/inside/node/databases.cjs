// Keeps track of SQLite databases that live in memory, which the supervisor can't open.
"use strict";

const { afterLoad, builtInSqlite } = require("./hooks.cjs");
const writes = require("./writes.cjs");

const known = [];

function remember(database, run) {
  if (!known.some((entry) => entry.database === database)) known.push({ database, run });
}

function runBetter(database, sql, values) {
  const statement = database.prepare(sql);
  const bound = values.map((value) => (typeof value === "boolean" ? Number(value) : value));
  return statement.reader ? statement.raw().safeIntegers(false).all(bound) : (statement.run(bound), []);
}

function runCallback(database, sql, values) {
  return new Promise((resolve, reject) => {
    database.all(sql, values, (error, rows) => (error ? reject(error) : resolve(rows.map(Object.values))));
  });
}

function runBuiltIn(database, sql, values) {
  return database.prepare(sql).all(...values).map(Object.values);
}

function watch(prototype, names, isInMemory, run) {
  for (const name of names) {
    const method = prototype[name];
    prototype[name] = function (...given) {
      if (isInMemory(this)) remember(this, run);
      return method.apply(this, given);
    };
  }
}

exports.install = () => {
  afterLoad("better-sqlite3/lib/database.js", ({ prototype }) => {
    watch(prototype, ["exec", "prepare"], (database) => database.memory, runBetter);
  });
  afterLoad("sqlite3/lib/sqlite3.js", ({ Database }) => {
    watch(Database.prototype, ["exec", "run"], (database) => database.filename === ":memory:", runCallback);
  });
  const builtIn = builtInSqlite();
  if (builtIn?.location) watch(builtIn, ["exec", "prepare"], (database) => !database.location(), runBuiltIn);
};

exports.inMemory = () => known.flatMap(({ database }, number) => ((database.open ?? database.isOpen) ? [number] : []));

exports.execute = async (number, sql, values) => {
  writes.own = true;
  try {
    return await known[number].run(known[number].database, sql, values);
  } finally {
    writes.own = false;
  }
};
