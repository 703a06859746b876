// Adds a bearer token to each request and changes nothing else, for the conformance suite, which sends none.
// node with-token.mjs PORT TOKEN prints its own port, and serves until its input closes.
import { createServer, request } from "node:http";

const [port, token] = process.argv.slice(2);
const server = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
  const options = { host: "127.0.0.1", port, method: incoming.method, path: incoming.url, headers };
  incoming.pipe(request(options, (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers))));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();
