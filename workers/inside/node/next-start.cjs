// `next start` with the settings that the build stored, as a deployment starts: next.config is not run again.
"use strict";

const { createRequire } = require("node:module");

const fromApp = createRequire(`${process.cwd()}/`);
const { config } = fromApp("./.next/required-server-files.json");
process.env.__NEXT_PRIVATE_STANDALONE_CONFIG = JSON.stringify(config);
process.argv.splice(1, Infinity, fromApp.resolve("next/dist/bin/next"), "start", "--port", process.env.PORT);
require(process.argv[1]);
