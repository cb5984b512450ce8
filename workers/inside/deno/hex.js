// Deno's std/encoding/hex, whose older `encode` and `decode` work on bytes.
import { Buffer } from "node:buffer";

export const encodeHex = (data) => Buffer.from(data).toString("hex");
export const decodeHex = (text) => new Uint8Array(Buffer.from(text, "hex"));
export const encode = (data) => new TextEncoder().encode(encodeHex(data));
export const decode = (data) => decodeHex(new TextDecoder().decode(data));
