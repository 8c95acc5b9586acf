//! The agent's routes.

mod api;
mod attached;
mod guard;
mod listener;
mod page;
mod socket;

use std::sync::Arc;

use axum::{Router, middleware, routing::get};
pub use guard::{parse_origin, refusal};
pub use listener::{listen, serve};
pub use socket::bearer_token;
use tokio::sync::Semaphore;

use crate::{hub::Hub, token::Token, watch::Judge};

pub const USUAL_PORT: u16 = 8573;
const MOST_CLIENTS: usize = 64;
const LARGEST_MODEL_BYTES: usize = 500_000_000;

pub struct Server {
    hub: Arc<Hub>,
    judge: Option<Arc<Judge>>,
    token: Token,
    allowed_origins: Vec<String>,
    seats: Arc<Semaphore>,
}

/// `watching` is the judge and the limited token, for an agent that judges by itself.
pub fn router(
    hub: Arc<Hub>,
    token: Token,
    allowed_origins: Vec<String>,
    watching: Option<(Arc<Judge>, Token)>,
) -> Router {
    let api = watching.as_ref().map(|(judge, limited)| api::router(judge.clone(), &token, limited)).unwrap_or_default();
    let (judge, seats) = (watching.map(|(judge, _)| judge), Arc::new(Semaphore::new(MOST_CLIENTS)));
    let server = Arc::new(Server { hub, judge, token, allowed_origins, seats });
    Router::new()
        .route("/ws", get(socket::upgrade))
        .with_state(server.clone())
        .merge(api)
        .fallback(get(page::file))
        .layer(middleware::from_fn_with_state(server, guard::check))
}
