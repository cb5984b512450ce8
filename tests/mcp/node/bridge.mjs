// The official TypeScript client, driven by one JSON line for each request.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { url, headers, ...program } = JSON.parse(process.argv[2]);
const client = new Client({ name: "twinproof-tests", version: "1" });
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } })
    : new StdioClientTransport({ ...program, env: process.env }),
);

async function answer({ name, args, cancelOn }) {
  if (!name) return client.listTools();
  const progress = [];
  const abort = new AbortController();
  const onprogress = ({ message }) => {
    progress.push(message);
    if (message === cancelOn) abort.abort();
  };
  const options = { onprogress, signal: abort.signal, timeout: 500_000 };
  return { ...(await client.callTool({ name, arguments: args }, undefined, options)), progress };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, ...request } = JSON.parse(line);
  answer(request)
    .catch((error) => ({ thrown: String(error) }))
    .then((result) => console.log(JSON.stringify({ id, result })));
}
await client.close();
