// Builds a Next.js app. Pages are rendered on request, since no database or provider exists during the build.
"use strict";

const { spawnSync } = require("node:child_process");
const { existsSync, rmSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const fromApp = createRequire(`${process.cwd()}/`);
const [major] = fromApp("next/package.json").version.split(".").map(Number);

function build(...flags) {
  const command = [fromApp.resolve("next/dist/bin/next"), "build", ...(major < 16 ? ["--no-lint"] : []), ...flags];
  return spawnSync(process.execPath, command, { stdio: "inherit" }).status === 0;
}

// Turbopack takes the folder of the topmost lock file for the root, and resolves nothing above it.
if (process.cwd() !== "/app" && !existsSync("/app/package-lock.json")) writeFileSync("/app/package-lock.json", "{}");

let built = build();
if (!built && major >= 14 && existsSync(".next/server")) {
  console.log("Building again without prerendering.");
  built = build("--experimental-build-mode", "compile");
  if (built && major >= 15) build("--experimental-build-mode", "generate-env");
}
for (const unused of ["cache", "standalone", "trace"]) rmSync(`.next/${unused}`, { recursive: true, force: true });
process.exit(built ? 0 : 1);
