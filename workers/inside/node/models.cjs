// Describes the app's Mongoose models as columns.
"use strict";

const { afterLoad } = require("./hooks.cjs");

const TYPES = { String: "text", Number: "numeric", Boolean: "boolean", Date: "timestamp", ObjectId: "objectid", ObjectID: "objectid" };
const loaded = [];

function column(name, path, models) {
  const { ref, default: given } = path.options ?? {};
  const usual = path.instance === "Array" ? [] : given;
  const hasValue = !["function", "undefined"].includes(typeof usual) && usual !== null;
  return {
    name,
    type: TYPES[path.instance] ?? "json",
    required: (Boolean(path.isRequired) || (name === "_id" && path.instance === "String")) && !hasValue,
    references: models[ref]?.collection.name ?? null,
    choices: (path.enumValues ?? []).filter((choice) => typeof choice === "string"),
    default: !hasValue ? null : typeof usual === "string" ? usual : JSON.stringify(usual),
  };
}

function describe({ name: database, models }) {
  return Object.values(database ? models : {}).map(({ collection, schema }) => {
    const nested = Object.keys(schema.nested).map((name) => [name, {}]);
    const paths = [...Object.entries(schema.paths), ...nested].filter(([name]) => !name.includes("."));
    return { database, name: collection.name, columns: paths.map(([name, path]) => column(name, path, models)) };
  });
}

exports.install = () => afterLoad("mongoose/lib/index.js", (mongoose) => loaded.push(mongoose));

exports.take = () => ({ models: loaded.flatMap((mongoose) => mongoose.connections.flatMap(describe)) });
