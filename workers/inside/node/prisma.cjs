// `prisma.cjs generate|push SCHEMA`: Prisma's two jobs, done without its native engines.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { adapterFor } = require("./prisma-client.cjs");

// The schema that the database has. It is kept over a deploy.
const PUSHED = "/home/app/.config/twinproof-pushed.prisma";
const MYSQL_TYPES = {
  ...{ TEXT: "VARCHAR(191)", "VARCHAR(9999)": "LONGTEXT", TIMESTAMP: "DATETIME", JSONB: "JSON", BYTEA: "LONGBLOB" },
  ...{ SERIAL: "INTEGER AUTO_INCREMENT", BIGSERIAL: "BIGINT AUTO_INCREMENT" },
};

const [verb, schema] = process.argv.slice(2);
const isFolder = fs.statSync(schema).isDirectory();
const folder = isFolder ? schema : path.dirname(schema);
const fromApp = createRequire(`${folder}/`);
const within = (root) => fs.readdirSync(root, { recursive: true }).map((name) => path.join(root, name));
const parts = isFolder ? within(schema).filter((name) => name.endsWith(".prisma")) : [schema];
const files = parts.map((name) => ({ path: name, content: fs.readFileSync(name, "utf8") }));
const text = files.map(({ content }) => content.replace(/^\s*\/\/.*/gm, "")).join("\n");
const provider = /datasource\s+\w+\s*\{[^}]*?provider\s*=\s*"(\w+)"/.exec(text)[1];

// Gives each generated client a driver adapter, through a call that no bundler follows.
function adapt(output) {
  const ours = `process.getBuiltinModule("node:module").createRequire("/app/")("${__dirname}/prisma-client.cjs")`;
  const wrapped = `${ours}.adapted($&, config, ${JSON.stringify(folder)})`;
  for (const name of ["index.js", "internal/class.ts", "internal/class.mts"].map((end) => path.join(output, end))) {
    if (!fs.existsSync(name)) continue;
    const code = fs.readFileSync(name, "utf8").replace(/^config\.dirname = __dirname$/m, "");
    const placed = code.replace("fs.existsSync(path.join(__dirname, 'schema.prisma'))", `(config.dirname = "${output}")`);
    fs.writeFileSync(name, placed.replace(/(runtime\.)?getPrismaClient\(config\)/, wrapped));
  }
  // Middleware often imports a client that it never calls. With a native engine, that one only refuses.
  if (!fs.existsSync(`${output}/index-browser.js`) || /driverAdapters/.test(text)) return;
  fs.copyFileSync(`${output}/index-browser.js`, `${output}/wasm.js`);
  fs.writeFileSync(`${output}/edge.js`, 'module.exports = { ...require("./default.js") };');
}

function generate() {
  const blocks = [...text.matchAll(/generator\s+(\w+)\s*\{([^}]*provider\s*=\s*"prisma-client[^}]*)\}/g)];
  const engines = { PRISMA_SCHEMA_ENGINE_BINARY: "/bin/true", PRISMA_QUERY_ENGINE_LIBRARY: "/bin/true" };
  const command = [path.join(path.dirname(fromApp.resolve("prisma/package.json")), "build/index.js"), "generate"];
  command.push("--schema", schema, ...blocks.flatMap(([, name]) => ["--generator", name]));
  const env = { ...process.env, ...engines, CHECKPOINT_DISABLE: "1" };
  if (spawnSync(process.execPath, command, { cwd: folder, env, stdio: "inherit" }).status !== 0) process.exit(1);
  if (!/^\s*url\s*=/m.test(text)) return;
  for (const [, , block] of blocks) {
    const output = /output\s*=\s*"([^"]+)"/.exec(block)?.[1] ?? "/app/node_modules/.prisma/client";
    adapt(fs.realpathSync(path.resolve(folder, output)));
  }
}

// The SQL that leads from one schema to another. The engine's own push fails to read Postgres through an adapter.
async function difference(before, after, dialect) {
  const file = fromApp.resolve("@prisma/schema-engine-wasm/schema_engine_bg");
  const bindings = await import(file);
  const compiled = new WebAssembly.Module(fs.readFileSync(file.replace(/js$/, "wasm")));
  const { exports } = new WebAssembly.Instance(compiled, { "./schema_engine_bg.js": bindings });
  globalThis.PRISMA_WASM_PANIC_REGISTRY = { set_message: console.error };
  bindings.__wbg_set_wasm(exports);
  exports.__wbindgen_start();
  const gives = (value) => async () => ({ ok: true, value });
  const connection = { provider: dialect, adapterName: "none", errorRegistry: {}, executeRaw: gives(0) };
  for (const name of ["executeScript", "startTransaction", "dispose"]) connection[name] = gives();
  connection.queryRaw = gives({ columnNames: [], columnTypes: [], rows: [] });
  const factory = { ...connection, connect: gives(connection), connectToShadowDb: gives(connection) };
  const engine = await bindings.SchemaEngine.new({ datamodels: [["schema.prisma", after]] }, () => {}, factory);
  const side = (content) => (content ? { tag: "schemaDatamodel", files: [{ path: "schema.prisma", content }] } : { tag: "empty" });
  const settings = { script: true, shadowDatabaseUrl: null, exitCode: null, filters: { externalTables: [], externalEnums: [] } };
  return (await engine.diff({ from: side(before), to: side(after), ...settings })).stdout;
}

// The engine has no MySQL, so such a schema goes through it as one for Postgres.
const asPostgres = (model) => model
  .replace(/provider\s*=\s*"mysql"/, 'provider = "postgresql"')
  .replace(/@db\.(Long|Medium|Tiny)?Text\b/g, "@db.VarChar(9999)")
  .replace(/@db\.(?!VarChar|Char|Decimal|Date\b)\w+(\([^)]*\))?|@@fulltext\(.*|\(length: \d+\)|,?\s*map: "[^"]*"(?=\))/g, "");

function asMysql(script, model) {
  const choices = (name) => new RegExp(`enum\\s+${name}\\s*\\{([^}]*)`).exec(model)?.[1].match(/(?<=^\s*)\w+/gm);
  return script
    .replace(/^(CREATE SCHEMA|CREATE TYPE|ALTER TYPE|DROP TYPE).*/gm, "")
    .replace(/("\w+" )"(\w+)"/g, (whole, column, name) => (choices(name) ? `${column}ENUM('${choices(name).join("', '")}')` : whole))
    .replace(/(?<=" )(TEXT|VARCHAR\(9999\)|(BIG)?SERIAL|TIMESTAMP|JSONB|BYTEA)/g, (type) => MYSQL_TYPES[type])
    .replace(/'[^']*'|"/g, (found) => (found === '"' ? "`" : found));
}

async function push() {
  const named = /^\s*url\s*=\s*(env\()?"([^"]+)"/m.exec(text);
  const url = !named ? process.env.DATABASE_URL : named[1] ? process.env[named[2]] : named[2];
  // This engine is of version 6, whose schemas hold an address.
  let model = named ? text : text.replace(/datasource\s+\w+\s*\{/, '$&\nurl = env("DATABASE_URL")');
  if (provider === "mysql") model = asPostgres(model);
  const before = fs.existsSync(PUSHED) ? fs.readFileSync(PUSHED, "utf8") : "";
  const script = await difference(before, model, provider === "sqlite" ? "sqlite" : "postgres");
  const database = await adapterFor(provider, url, named ? folder : process.cwd(), folder).connect();
  for (const sql of (provider === "mysql" ? asMysql(script, model) : script).replace(/^--.*/gm, "").split(/;\s*\n/)) {
    if (sql.trim()) await database.executeRaw({ sql, args: [], argTypes: [] });
  }
  fs.mkdirSync(path.dirname(PUSHED), { recursive: true });
  fs.writeFileSync(PUSHED, model);
  process.exit(0);
}

({ generate, push })[verb]();
