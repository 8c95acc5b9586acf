//! The agent's routes.

mod guard;
mod page;
mod socket;

use std::sync::Arc;

use axum::{Router, middleware, routing::get};
pub use guard::{parse_origin, refusal};
pub use socket::bearer_token;
use tokio::sync::Semaphore;

use crate::{hub::Hub, token::Token};

const MOST_CLIENTS: usize = 64;

pub struct Server {
    hub: Arc<Hub>,
    token: Token,
    allowed_origins: Vec<String>,
    seats: Arc<Semaphore>,
}

pub fn router(hub: Arc<Hub>, token: Token, allowed_origins: Vec<String>) -> Router {
    let server = Arc::new(Server { hub, token, allowed_origins, seats: Arc::new(Semaphore::new(MOST_CLIENTS)) });
    Router::new()
        .route("/ws", get(socket::upgrade))
        .fallback(get(page::file))
        .layer(middleware::from_fn_with_state(server.clone(), guard::check))
        .with_state(server)
}
