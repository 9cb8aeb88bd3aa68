// Runs graphql-http's audit of the GraphQL over HTTP specification, and prints what did not pass.
const { auditServer } = require("graphql-http");

const [url, token] = process.argv.slice(2);
const fetchFn = (to, init = {}) => fetch(to, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token}` } });

auditServer({ url, fetchFn }).then((results) => {
  const others = results.filter(({ status }) => status !== "ok").map(({ name, reason }) => `${name}: ${reason}`);
  console.log(JSON.stringify({ passed: results.length - others.length, others }));
});
