//! Thin adapters over `graven-app`: the GraphQL schema, and the HTTP server that carries it,
//! moves packs and serves GraphiQL.

mod graphql;
mod http;

pub use graphql::{Api, MAX_PAGE};
pub use http::{Server, ServerOptions, Tls};
