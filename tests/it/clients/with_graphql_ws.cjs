// Follows the log through graphql-ws, drops the connection half-way, and prints what it saw.
const { createClient } = require("graphql-ws");
const WebSocket = require("ws");

const [url, token] = process.argv.slice(2);
const sockets = [];
const client = createClient({
  url: url.replace("http", "ws"),
  webSocketImpl: WebSocket,
  connectionParams: { token },
  retryWait: async () => {},
  on: { connected: (socket) => sockets.push(socket) },
});
setTimeout(() => process.exit(1), 90_000).unref();

async function write(name) {
  const query = `mutation { createToken(name: "${name}", role: READ) { position } }`;
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  await fetch(url, { method: "POST", headers, body: JSON.stringify({ query }) });
}

async function main() {
  // The client sends this same object again when it reconnects.
  const variables = { after: 0 };
  const query = `subscription($after: Long) { events(after: $after, type: "TokenCreated") { position } }`;
  const positions = [];
  let refused;
  await write("first");
  for await (const { data } of client.iterate({ query, variables })) {
    positions.push((variables.after = data.events.position));
    if (positions.length === 3) {
      refused = await client.iterate({ query: "{ nothing }" }).next().catch(([error]) => error.extensions.code);
      break;
    }
    if (positions.length === 2) sockets[0].terminate();
    await write(`after${variables.after}`);
  }
  await client.dispose();
  console.log(JSON.stringify({ positions, connections: sockets.length, refused }));
}

main();
