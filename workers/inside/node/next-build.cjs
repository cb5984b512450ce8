// Compiles a Next.js app. No page is prerendered, as a build has no database and no provider.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { createRequire } = require("node:module");

const fromApp = createRequire(`${process.cwd()}/`);
const [major, minor] = fromApp("next/package.json").version.split(".").map(Number);
const isFrom = (first, second) => major > first || (major === first && minor >= second);

function next(...words) {
  const env = { ...process.env, NODE_OPTIONS: `--require ${__dirname}/next-config.cjs --max-old-space-size=3072` };
  const command = [fromApp.resolve("next/dist/bin/next"), ...words, ...process.argv.slice(2)];
  if (spawnSync(process.execPath, command, { env, stdio: "inherit" }).status !== 0) process.exit(1);
}

// What the bundler kept from the last build of this app, which is mostly the other tree's.
fs.mkdirSync(".next", { recursive: true });
if (fs.existsSync("/build-cache")) fs.symlinkSync("/build-cache", ".next/cache");

if (isFrom(14, 2)) next("build", "--experimental-build-mode", "compile");
else next(isFrom(13, 5) ? "experimental-compile" : "build");

for (const unused of ["cache", "trace", "types", "build"]) fs.rmSync(`.next/${unused}`, { recursive: true, force: true });
for (const name of fs.readdirSync(".next", { recursive: true })) {
  if (/^static\/.*\.map$|\.nft\.json$/.test(name)) fs.rmSync(`.next/${name}`);
}
