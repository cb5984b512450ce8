// Gives a Prisma client that expects a native engine a driver adapter for the same database.
"use strict";

const { createRequire } = require("node:module");
const { resolve } = require("node:path");

// `base` is where a relative SQLite path starts, and `folder` is the schema's.
function adapterFor(provider, url, base, folder = base) {
  const fromApp = createRequire(`${folder}/`);
  if (provider === "sqlite") {
    const { PrismaLibSQL, PrismaLibSql = PrismaLibSQL } = fromApp("@prisma/adapter-libsql");
    const file = resolve(base, url.replace(/^file:|\?.*/g, ""));
    return new PrismaLibSql({ url: `file:${file}` }, { timestampFormat: "iso8601" });
  }
  if (provider === "mysql") {
    return new (fromApp("@prisma/adapter-mariadb").PrismaMariaDb)(url.replace(/^mysql:/, "mariadb:").split("?")[0]);
  }
  const schema = /[?&]schema=(\w+)/.exec(url)?.[1];
  return new (fromApp("@prisma/adapter-pg").PrismaPg)({ connectionString: url.split("?")[0] }, { schema });
}

// `$use` was removed in 6.14. A query extension sees the same calls.
function withMiddleware(client) {
  const stack = [];
  const query = {
    $allOperations({ model, operation, args, query: run }) {
      const from = (at) => (params) => (at < stack.length ? stack[at](params, from(at + 1)) : run(params.args));
      return from(0)({ model, action: operation, args, dataPath: [], runInTransaction: false });
    },
  };
  let extended;
  return new Proxy(client, {
    get(target, name, receiver) {
      if (name !== "$use") return extended?.[name] ?? Reflect.get(target, name, receiver);
      return (middleware) => void (stack.push(middleware), (extended ??= client.$extends({ query })));
    },
  });
}

function adapted(Client, config, folder) {
  return class PrismaClient extends Client {
    constructor({ datasources, datasourceUrl, ...options } = {}) {
      const [{ url: written }] = Object.values(config.inlineDatasources);
      const given = datasourceUrl ?? Object.values(datasources ?? {})[0]?.url;
      const url = given ?? written.value ?? process.env[written.fromEnvVar] ?? "";
      super({ ...options, adapter: options.adapter ?? adapterFor(config.activeProvider, url, folder) });
      return withMiddleware(this);
    }
  };
}

module.exports = { adapted, adapterFor };
