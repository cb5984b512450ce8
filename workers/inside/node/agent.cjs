// Lives in the app's Node or Deno process and answers the supervisor.
"use strict";

const net = require("node:net");
const { isMainThread } = require("node:worker_threads");

function start() {
  const clock = require("./clock.cjs");
  const frameworks = require("./frameworks.cjs");
  const databases = require("./databases.cjs");
  const coverage = require("./coverage.cjs");
  const raised = require("./raised.cjs");
  const fields = require("./fields.cjs");
  const models = require("./models.cjs");
  const answers = {
    fields: fields.take,
    models: models.take,
    checkpoint: () => require("./checkpoint.cjs").take(),
    rewind: () => require("./checkpoint.cjs").rewind(),
    coverage: coverage.take,
    raised: raised.take,
    timers: () => clock.report(),
    clock: ({ offset, fire }) => clock.move(offset, fire),
    sql: async ({ database, sql, values }) => ({ rows: await databases.execute(database, sql, values) }),
    routes: async () => ({ routes: await require("./routes.cjs").describe() }),
    memory: async () => ({ ...(await require("./memory.cjs").changes()), databases: databases.inMemory() }),
  };

  const link = net.connect("/run/twinproof/agents").setEncoding("utf8").unref();
  const tell = (message) => link.write(`${JSON.stringify(message)}\n`);
  let buffer = "";
  link.on("error", () => {});
  link.on("data", (text) => {
    const lines = (buffer + text).split("\n");
    buffer = lines.pop();
    lines.map((line) => JSON.parse(line)).forEach(async (request) => {
      try {
        tell({ id: request.id, ...(await answers[request.op](request)) });
      } catch (error) {
        tell({ id: request.id, error: String(error?.message ?? error) });
      }
    });
  });

  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...given) {
    const [first, second] = Array.isArray(given[0]) ? given[0] : given;
    const { host, port } = typeof first === "object" ? first ?? {} : { port: first, host: second };
    if (Number(port)) tell({ connect: typeof host === "string" ? host : "localhost", port: Number(port) });
    return connect.apply(this, given);
  };

  clock.install();
  frameworks.install();
  databases.install();
  models.install();
  require("./writes.cjs").install();
  raised.install();
  fields.install();
  require("./passwords.cjs").install();
  coverage.install();
  if (process.env.TWINPROOF_STACKS) require("./stacks.cjs").install(tell);
}

if (isMainThread) start();
