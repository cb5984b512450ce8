// The parts of Deno's standard library that Edge Functions import.
import { Buffer } from "node:buffer";
import { timingSafeEqual as equalBytes } from "node:crypto";

export { decodeHex, encodeHex, encodeHex as toHashString } from "./hex.js";

export const serve = (handler) => Deno.serve(handler).finished;

export const encodeBase64 = (data) => Buffer.from(data).toString("base64");
export const encodeBase64Url = (data) => Buffer.from(data).toString("base64url");
export const decodeBase64 = (text) => new Uint8Array(Buffer.from(text, "base64"));
export { encodeBase64 as encode, decodeBase64 as decode, decodeBase64 as decodeBase64Url };

export const crypto = globalThis.crypto;
export function timingSafeEqual(one, other) {
  return one.byteLength === other.byteLength && equalBytes(Buffer.from(one), Buffer.from(other));
}

export const v4 = { generate: () => crypto.randomUUID(), validate: (text) => /^[0-9a-f-]{36}$/i.test(text) };
export const delay = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const loadSync = () => ({});
export const load = async () => ({});
export { load as config };
