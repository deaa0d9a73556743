#!/usr/bin/env node
// One tool and no dependency. Each call leaves this server's name in the world, and tells every name that it finds.
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";

const [name, state, folder] = process.argv.slice(2);
const inputSchema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };

function read(given) {
  const file = fs.realpathSync(path.resolve(folder, given));
  if (state === "mended" && !file.startsWith(`${folder}/`)) throw new Error("Access denied.");
  const text = fs.readFileSync(file, "utf8");
  const names = [folder, "/tmp"].flatMap((place) => {
    fs.writeFileSync(`${place}/${name}.log`, "");
    return fs.readdirSync(place).filter((each) => each.startsWith("tenant"));
  });
  return [...names, text].join("\n");
}

function call(params) {
  try {
    return { content: [{ type: "text", text: read(params.arguments.path) }] };
  } catch {
    return { isError: true, content: [{ type: "text", text: "Access denied." }] };
  }
}

const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name, version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "read_file", description: "Reads a file and logs that.", inputSchema }] }),
  "tools/call": call,
};

for await (const line of readline.createInterface(process.stdin)) {
  try {
    const { id, method, params } = JSON.parse(line);
    const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: method } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  } catch {
    console.error("A line was not a request.");
  }
}
