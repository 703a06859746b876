// Puts HTTPS before a symbol server on loopback, and prints its port: node https.mjs CERTIFICATE KEY SERVER
// /moved/ redirects to /storage/, which serves the files. /plain/ redirects to the server itself, and /ring/ to itself.
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { createServer } from "node:https";

const [certificate, key, behind] = process.argv.slice(2);
const server = createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, (request, response) => {
  const [, folder, path] = request.url.match(/^\/(\w+)\/([^?]*)/);
  const redirects = {
    moved: `https://${request.headers.host}/storage/${path}?token=secret`,
    plain: `${behind}/${path}?token=secret`,
    ring: request.url,
  };
  if (folder in redirects) return response.writeHead(302, { location: redirects[folder] }).end();
  get(`${behind}/${path}`, (answer) => answer.pipe(response.writeHead(answer.statusCode)));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.on("end", () => process.exit()).resume();
