//! GraphiQL, built into the binary. The page holds no data, so it needs no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Nothing may be loaded from, or sent to, any other site.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; font-src data:; img-src 'self' data:; frame-ancestors 'none'";

macro_rules! embed {
    ($path:literal) => {
        include_bytes!(concat!("../../console/", $path))
    };
}

const FILES: [(&str, &str, &[u8]); 7] = [
    ("/", "text/html", embed!("graphiql.html")),
    ("/graphiql", "text/html", embed!("graphiql.html")),
    ("/assets/graphiql.js", "text/javascript", embed!("graphiql.js")),
    ("/assets/graphiql.min.js", "text/javascript", embed!("vendor/graphiql.min.js")),
    ("/assets/graphiql.min.css", "text/css", embed!("vendor/graphiql.min.css")),
    ("/assets/react.production.min.js", "text/javascript", embed!("vendor/react.production.min.js")),
    ("/assets/react-dom.production.min.js", "text/javascript", embed!("vendor/react-dom.production.min.js")),
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, bytes)| {
        let headers = [(header::CONTENT_TYPE, kind), (header::CONTENT_SECURITY_POLICY, POLICY)];
        router.route(path, get(move || std::future::ready((headers.clone(), bytes))))
    })
}
