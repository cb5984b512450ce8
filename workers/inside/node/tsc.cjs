// tsc with source maps. Code that has only type errors is emitted and runs, so those are written down, not fatal.
"use strict";

const { spawnSync } = require("node:child_process");
const { appendFileSync, writeSync } = require("node:fs");

const given = process.argv.slice(2);
const flags = given.some((word) => /^(-b|--build)$/.test(word)) ? [] : ["--noEmitOnError", "false", "--inlineSourceMap", "false", "--sourceMap"];
const { status, stdout, stderr } = spawnSync("tsc", [...given, ...flags, "--pretty", "false"], { maxBuffer: 2 ** 26 });
const output = `${stdout}${stderr}`;
const errors = output.match(/^.*\berror TS\d+:.*/gm) ?? [];
writeSync(1, output.slice(0, 16384));
// Numbers from 1000 to 1199 are the parser's, and those from 5000 to 5999 are about the project's settings.
if (status !== 0 && (!errors.length || errors.some((line) => /TS(1[01]\d\d|5\d{3}):/.test(line)))) process.exit(1);
appendFileSync("/app/.generated/type-errors", errors.map((line) => `${line}\n`).join(""));
