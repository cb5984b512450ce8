import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { config } from "../config.js";

const entries = existsSync(config.dataFile) ? JSON.parse(readFileSync(config.dataFile, "utf8")) : [];
const flush = () => writeFileSync(config.dataFile, JSON.stringify(entries));

export const entriesOf = (userId) => entries.filter((e) => e.userId === userId);

export function addEntry(userId, { pain, note = "" }) {
	const entry = { id: randomUUID(), userId, pain, note, at: new Date().toISOString() };
	entries.push(entry);
	flush();
	return entry;
}

export function removeEntry(userId, id) {
	const index = entries.findIndex((e) => e.id === id && e.userId === userId);
	if (index < 0) return false;
	entries.splice(index, 1);
	flush();
	return true;
}
