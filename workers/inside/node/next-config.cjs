// Preloaded in every process of a Next.js build: changes the app's settings as they load.
"use strict";

const fs = require("node:fs");
const { afterLoad } = require("./hooks.cjs");

const replace = (module, changed) => (module.exports = { __esModule: true, ...module.exports, ...changed });

// Large libraries for servers, which Node loads in less time than a bundler takes to read them.
const UNBUNDLED = [
  ...["stripe", "@paddle/paddle-node-sdk", "twilio", "svix", "openai", "@anthropic-ai/sdk", "googleapis"],
  ...["@supabase/supabase-js", "drizzle-orm", "kysely", "ioredis", "nodemailer", "mysql2", "ws", "cloudinary"],
  // In a bundle, it would hash the driver's passwords at full cost.
  "bcryptjs",
];

// Webpack puts code that throws in the place of an import that it can't find, so only what needs that one fails.
const passOverMissingImports = {
  apply({ hooks }) {
    hooks.compilation.tap("twinproof", (compilation) => compilation.hooks.seal.tap("twinproof", () => passOver(compilation)));
  },
};

function passOver(compilation) {
  const missing = compilation.errors.filter(({ name }) => name === "ModuleNotFoundError");
  compilation.errors = compilation.errors.filter((error) => !missing.includes(error));
  for (const { module, message } of missing) {
    const file = module?.resource?.replace(/^\/app\/|\?.*/g, "");
    fs.appendFileSync("/app/.generated/missing-imports", `${file} imports ${/resolve '(.*?)'/.exec(message)?.[1]}\n`);
  }
}

function adjust(config, major) {
  const { experimental, webpack } = config;
  Object.assign(config, { distDir: ".next", output: undefined, productionBrowserSourceMaps: false });
  config.typescript = { ...config.typescript, ignoreBuildErrors: true };
  config.eslint &&= { ...config.eslint, ignoreDuringBuilds: true };
  config.images = { ...config.images, unoptimized: true };
  config.reactCompiler &&= false;
  experimental.reactCompiler &&= false;
  Object.assign(experimental, { serverSourceMaps: true, serverMinification: false, webpackBuildWorker: false });
  const [holder, name] = major < 15 ? [experimental, "serverComponentsExternalPackages"] : [config, "serverExternalPackages"];
  holder[name] = [...(holder[name] ?? []), ...UNBUNDLED.filter((own) => !config.transpilePackages?.includes(own))];
  if (major < 15) config.outputFileTracing = false;
  if (major >= 16) {
    Object.assign(experimental, { turbopackMinify: false, turbopackSourceMaps: true });
    config.turbopack = { ...config.turbopack, root: (config.outputFileTracingRoot = "/app") };
  }
  if (process.env.TURBOPACK) return config;
  config.webpack = (given, context) => {
    const own = webpack ? webpack(given, context) : given;
    own.optimization = { ...own.optimization, minimize: false, concatenateModules: false };
    own.plugins = own.plugins.filter((plugin) => plugin?.constructor.name !== "TraceEntryPointsPlugin");
    own.plugins.push(passOverMissingImports);
    own.optimization.emitOnErrors = true;
    if (!context.isServer) own.devtool = false;
    return own;
  };
  return config;
}

afterLoad("next/dist/server/config.js", ({ default: load }, module) => {
  const major = parseInt(module.require("../../package.json").version);
  replace(module, { default: async (...given) => ((config) => (config.experimental ? adjust(config, major) : config))(await load(...given)) });
});
// Traces list the files that a deployment needs.
async function collectBuildTraces() {
  // The build goes on to rename this one.
  if (fs.existsSync(".next/server/proxy.js")) fs.writeFileSync(".next/server/proxy.js.nft.json", '{"version":1,"files":[]}');
}
afterLoad("next/dist/build/collect-build-traces.js", (_, module) => replace(module, { collectBuildTraces }));
