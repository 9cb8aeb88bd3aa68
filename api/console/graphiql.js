// Starts GraphiQL with the token of the sign-in link. The token travels in the fragment, which a
// browser never sends, and is then taken out of the address bar and its history.
"use strict";

const FIRST_QUERY = `# With no sign-in link, add {"Authorization": "Bearer TOKEN"} under Headers.
{
  studies(first: 5, reverse: true) {
    nodes {
      name
      top(n: 3) { number value params }
    }
  }
}
`;

/** @returns {Record<string, string>} */
function signIn() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) {
    sessionStorage.setItem("graven-token", linked);
    history.replaceState(null, "", location.pathname);
  }
  const token = sessionStorage.getItem("graven-token");
  return token ? { Authorization: `Bearer ${token}` } : {};
}

const fetcher = GraphiQL.createFetcher({ url: "graphql", headers: signIn(), enableIncrementalDelivery: false });
const page = React.createElement(GraphiQL, { fetcher, defaultQuery: FIRST_QUERY });
ReactDOM.createRoot(document.getElementById("graphiql")).render(page);
