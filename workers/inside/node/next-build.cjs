// Builds a Next.js app. If its pages need a database or a provider, which no build has, they render on request.
"use strict";

const { spawnSync } = require("node:child_process");
const { existsSync, rmSync, writeFileSync, writeSync } = require("node:fs");
const { createRequire } = require("node:module");

const fromApp = createRequire(`${process.cwd()}/`);
const [major] = fromApp("next/package.json").version.split(".").map(Number);

let output = "";

function build(...flags) {
  const command = [fromApp.resolve("next/dist/bin/next"), "build", ...(major < 16 ? ["--no-lint"] : []), ...flags];
  const { status, stdout, stderr } = spawnSync(process.execPath, command, { maxBuffer: 2 ** 26 });
  output = `${stdout}${stderr}`;
  writeSync(1, output.slice(-16384));
  return status === 0;
}

// Turbopack takes the folder of the topmost lock file for the root, and resolves nothing above it.
if (process.cwd() !== "/app" && !existsSync("/app/package-lock.json")) writeFileSync("/app/package-lock.json", "{}");

let built = build();
// Only then: this mode checks no types, and code that doesn't compile must fail here as it would in a deploy.
if (!built && major >= 14 && /error occurred prerendering|Failed to collect page data/i.test(output)) {
  console.log("Building again without prerendering.");
  built = build("--experimental-build-mode", "compile");
  if (built && major >= 15) build("--experimental-build-mode", "generate-env");
}
for (const unused of ["cache", "standalone", "trace"]) rmSync(`.next/${unused}`, { recursive: true, force: true });
process.exit(built ? 0 : 1);
