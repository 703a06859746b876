// Serves a page that calls the debug server from a browser, and prints its own port.
// The page takes the server's port and token from its query.
import { createServer } from "node:http";

async function callServer() {
  const query = new URLSearchParams(location.search);
  const output = document.querySelector("output");
  try {
    const answer = await fetch(`http://127.0.0.1:${query.get("port")}/`, {
      method: "POST",
      headers: {
        Accept: "application/json, text/event-stream",
        Authorization: `Bearer ${query.get("token")}`,
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2025-11-25",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "list_sessions" } }),
    });
    const [message] = (await answer.text()).match(/\{.*\}/);
    output.textContent = `sessions: ${JSON.parse(message).result.content[0].text}`;
  } catch (error) {
    output.textContent = `refused: ${error}`;
  }
}

const server = createServer((_, response) => {
  response.setHeader("Content-Type", "text/html");
  response.end(`<!doctype html><output></output><script>(${callServer})()</script>`);
});
server.listen(0, "127.0.0.1", () => console.log(`${server.address().port}`));
