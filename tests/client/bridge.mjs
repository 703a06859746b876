// Puts the official TypeScript client between the tests and a server: node bridge.mjs COMMAND ARGUMENTS..., or URL TOKEN
// It prints the server's pid and tools, then answers each line {name, arguments, timeout?} with a line.
// A line {prompt, arguments} gets a prompt, and {uri} reads a resource.
// The client checks every result against its tool's output schema.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const transport = command.startsWith("http://")
  ? new StreamableHTTPClientTransport(new URL(command), { requestInit: { headers: { Authorization: `Bearer ${args[0]}` } } })
  : new StdioClientTransport({ command, args, env: process.env });
const client = new Client({ name: "tests", version: "1" });
client.onerror = (error) => {
  console.error(error);
  process.exit(1);
};
await client.connect(transport);
console.log(JSON.stringify({ pid: transport.pid, instructions: client.getInstructions(), ...(await client.listTools()) }));

for await (const line of createInterface({ input: process.stdin })) {
  const { timeout = 120_000, ...call } = JSON.parse(line);
  const asked = call.prompt
    ? client.getPrompt({ name: call.prompt, arguments: call.arguments })
    : call.uri
      ? client.readResource(call)
      : client.callTool(call, undefined, { timeout });
  const answer = await asked.catch((error) => ({ failure: error.message }));
  console.log(JSON.stringify(answer));
}
client.onerror = undefined;
await client.close();
