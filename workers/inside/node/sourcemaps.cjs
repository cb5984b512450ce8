// Leads from compiled and bundled code back to the files of the tree.
"use strict";

const { readFileSync, statSync } = require("node:fs");
const { dirname, resolve } = require("node:path");
const { isAppFile } = require("./hooks.cjs");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const VALUES = new Int8Array(128).map((_, code) => DIGITS.indexOf(String.fromCharCode(code)));
const SOURCES = /"sources":\s*(\[(?:\s*"(?:[^"\\]|\\.)*"\s*,?)*\s*\])/g;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const pathOf = (url) => decoded(url.replace(/^file:\/\/|\?.*/g, ""));

function isFile(path) {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

// The text of a script's map, or "".
function mapOf(path, address = "") {
  if (address.startsWith("data:")) return Buffer.from(address.slice(address.indexOf(",") + 1), "base64").toString();
  const file = [address && resolve(dirname(path), pathOf(address)), `${path}.map`].find((name) => name && isFile(name));
  return file ? readFileSync(file, "utf8") : "";
}

// The file of the tree that the map of the script at `path` means, if any. Each bundler has its own way to name it.
function ownFile(source, path) {
  if (!source || source.includes("node_modules/")) return undefined;
  const plain = pathOf(source).replace(/^webpack:\/\/(@[^/]*\/)?[^/]*\/|^turbopack:\/+\[project\]\//, "");
  const found = [dirname(path), process.cwd(), "/app"].map((folder) => resolve(folder, plain)).find(isFile);
  return found && isAppFile(found) ? found.slice("/app/".length) : undefined;
}

// Without parsing the whole map, which is mostly the text of libraries.
function filesIn(map, path) {
  const sources = [...map.matchAll(SOURCES)].flatMap(([, list]) => JSON.parse(list));
  const files = sources.map((source) => ownFile(source, path)).filter(Boolean);
  return files.flatMap((file) => (isCompiled(file, map) ? filesIn(mapOf(`/app/${file}`), `/app/${file}`) : file));
}

// A loader or a bundler may take in what another compiler wrote.
const isCompiled = (file, map) => isFile(`/app/${file}.map`) && mapOf(`/app/${file}`) !== map;

// `eachPosition` for the text of a map, through the maps of compiled files too.
function eachOrigin(map, path, visit) {
  const further = new Map();
  eachPosition(JSON.parse(map), path, (line, column, file, sourceLine, sourceColumn) => {
    if (!further.has(file)) further.set(file, isCompiled(file, map) && positionsOf(`/app/${file}`));
    const positions = further.get(file);
    const origin = positions ? positions.get(`${sourceLine} ${sourceColumn}`) : [file, sourceLine, sourceColumn];
    if (origin) visit(line, column, ...origin);
  });
}

function positionsOf(path) {
  const positions = new Map();
  eachPosition(JSON.parse(mapOf(path)), path, (line, column, ...origin) => positions.set(`${line} ${column}`, origin));
  return positions;
}

// Calls `visit(line, column, file, sourceLine, sourceColumn)` for each position that comes from a file of the tree.
// All count from 0.
function eachPosition(map, path, visit, start = { line: 0, column: 0 }) {
  for (const section of map.sections ?? []) eachPosition(section.map, path, visit, section.offset);
  const files = (map.sources ?? []).map((source) => ownFile(source, path));
  if (!files.some(Boolean)) return;
  const text = `${map.mappings};`;
  const fields = [start.column, 0, 0, 0, 0];
  let [line, field, value, shift] = [start.line, 0, 0, 0];
  for (let at = 0; at < text.length; at += 1) {
    const digit = VALUES[text.charCodeAt(at)];
    if (digit < 0) {
      if (field > 3 && files[fields[1]]) visit(line, fields[0], files[fields[1]], fields[2], fields[3]);
      field = 0;
      if (text[at] === ";") [line, fields[0]] = [line + 1, 0];
      continue;
    }
    value |= (digit & 31) << shift;
    shift += 5;
    if (digit & 32) continue;
    fields[field++] += value & 1 ? -(value >>> 1) : value >>> 1;
    value = shift = 0;
  }
}

const origins = new Map();

// `{ file, line }` in the tree for a frame of a stack, or undefined for a library's. These count from 1.
function originOf(path, line, column) {
  const key = `${path}:${line}:${column}`;
  if (!origins.has(key)) {
    const map = mapOf(path);
    let found = map ? undefined : { file: path.slice("/app/".length), line };
    eachPosition(JSON.parse(map || "{}"), path, (atLine, atColumn, file, sourceLine) => {
      if (atLine === line - 1 && atColumn < column && atColumn > column - 80) found = { file, line: sourceLine + 1 };
    });
    origins.set(key, found);
  }
  return origins.get(key);
}

module.exports = { pathOf, mapOf, filesIn, eachOrigin, originOf };
