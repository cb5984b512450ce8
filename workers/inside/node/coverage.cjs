// Tells which lines of the watched files ran, from V8's count of each block.
//
// A line has run if its first token has. V8 counts a block as it is entered, so the lines after a call that threw
// count too.
"use strict";

const { existsSync, readFileSync, readdirSync } = require("node:fs");
const { isAppFile } = require("./hooks.cjs");
const { ask, listScripts, scripts } = require("./inspector.cjs");
const { pathOf, mapOf, filesIn, eachOrigin } = require("./sourcemaps.cjs");

const watched = new Set(JSON.parse(readFileSync("/run/twinproof/watched", "utf8")));
// By script id, in order: `{ offset, file, line }`.
const probes = new Map();
const folders = new Set();
const firstTokens = new Map();

// For each line, the column of its first token that closes nothing, or -1.
function firstTokensOf(text) {
  const blank = (comment) => comment.replace(/[^\n]/g, " ");
  const lines = text.replace(/(?<=^[ \t]*)\/\*[^]*?\*\//gm, blank).split("\n");
  return lines.map((line) => line.replace(/^[\s)\]};,]*\/\/.*/, "").search(/[^\s)\]};,]/));
}

async function probesOf(scriptId, path, map) {
  const text = (await ask("Debugger.getScriptSource", { scriptId })).scriptSource;
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  if (!map) {
    const file = path.slice("/app/".length);
    return firstTokensOf(text).flatMap((at, line) => (at < 0 ? [] : { offset: starts[line] + at, file, line: line + 1 }));
  }
  const byLine = new Map();
  eachOrigin(map, path, (line, column, file, sourceLine, sourceColumn) => {
    if (!watched.has(file)) return;
    if (!firstTokens.has(file)) firstTokens.set(file, firstTokensOf(readFileSync(`/app/${file}`, "utf8").trimEnd()));
    if (!((firstTokens.get(file)[sourceLine] ?? -1) >= 0) || sourceColumn < firstTokens.get(file)[sourceLine]) return;
    const key = `${sourceLine} ${file}`;
    if (!byLine.has(key) || sourceColumn < byLine.get(key).column) byLine.set(key, { column: sourceColumn, found: [] });
    const best = byLine.get(key);
    if (best.column === sourceColumn) best.found.push({ offset: starts[line] + column, file, line: sourceLine + 1 });
  });
  return [...byLine.values()].flatMap(({ found }) => found).sort((one, other) => one.offset - other.offset);
}

// Deno keeps the map out of the script, and in its cache.
function denosMapOf(path) {
  const emitted = `${process.env.DENO_DIR}/gen/file${path}.js`;
  return existsSync(emitted) ? /sourceMappingURL=(data:\S+)/.exec(readFileSync(emitted, "utf8"))?.[1] : undefined;
}

// A bundler's server loads each route when it is first asked for. Its code is the server's all the same.
function* compiledInto(folder) {
  if (folders.has(folder) || !existsSync(folder)) return;
  folders.add(folder);
  for (const name of readdirSync(folder, { recursive: true })) {
    if (!/js\.map$/.test(name) || name.includes("node_modules/")) continue;
    yield* filesIn(readFileSync(`${folder}/${name}`, "utf8"), `${folder}/${name}`);
  }
}

async function readNewScripts() {
  const loaded = new Set(compiledInto(`${process.cwd()}/.next/server`));
  const countable = {};
  for (const [scriptId, { url, sourceMapURL }] of scripts) {
    if (probes.has(scriptId)) continue;
    probes.set(scriptId, []);
    if (!isAppFile(url)) continue;
    const path = pathOf(url);
    const map = mapOf(path, sourceMapURL || denosMapOf(path));
    const files = map ? filesIn(map, path) : [path.slice("/app/".length)];
    const bundle = map && !files.includes(path.slice("/app/".length)) && /^.*?\/(\.?\w+\/)server(?=\/)/.exec(path)?.[0];
    for (const file of [...files, ...(bundle ? compiledInto(bundle) : [])]) loaded.add(file);
    // A map that can't be read leaves its files loaded, with no line that has run.
    if (files.some((file) => watched.has(file))) probes.set(scriptId, await probesOf(scriptId, path, map).catch(() => []));
    for (const { file, line } of probes.get(scriptId)) (countable[file] ??= []).push(line);
  }
  return { loaded: [...loaded], countable };
}

exports.install = () => {
  if (!watched.size) return;
  ask("Profiler.enable");
  exports.started = ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
};

exports.take = async () => {
  await listScripts();
  const news = await readNewScripts();
  const ran = {};
  for (const { scriptId, functions } of watched.size ? (await ask("Profiler.takePreciseCoverage")).result : []) {
    const points = probes.get(scriptId);
    if (!points?.length) continue;
    const counts = new Array(points.length);
    // Outer ranges come before those within them.
    for (const { startOffset, endOffset, count } of functions.flatMap(({ ranges }) => ranges)) {
      if (endOffset <= points[0].offset || startOffset > points.at(-1).offset) continue;
      points.forEach(({ offset }, at) => offset >= startOffset && offset < endOffset && (counts[at] = count));
    }
    points.forEach(({ file, line }, at) => counts[at] && (ran[file] ??= []).push(line));
  }
  return { ...news, ran, measured: true };
};
