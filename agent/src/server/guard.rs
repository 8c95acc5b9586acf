//! Keeps other sites' pages away from the agent. The token is checked where it is needed.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, Uri, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::Server;

pub async fn check(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    match refusal(request.headers(), &server.allowed_origins) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    }
}

pub fn refusal(headers: &HeaderMap, allowed_origins: &[String]) -> Option<&'static str> {
    // A page that rebinds its own name to 127.0.0.1 still sends that name here.
    let Some(host) = headers.get(header::HOST).and_then(|host| host.to_str().ok()).filter(|host| is_loopback(host))
    else {
        return Some("the Host must be localhost or a loopback address\n");
    };
    // Scripts send no Origin. Browsers always do on a websocket.
    let origin = headers.get(header::ORIGIN)?.as_bytes();
    let mut welcome = allowed_origins.iter().cloned().chain([format!("http://{host}")]);
    let foreign = !welcome.any(|known| known.as_bytes().eq_ignore_ascii_case(origin));
    foreign.then_some("this Origin is not allowed; see --allow-origin\n")
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    !host.contains('@') && (is_address || name.eq_ignore_ascii_case("localhost"))
}

/// The origin of a page's address, as a browser sends it.
pub fn parse_origin(address: &str) -> Result<String, &'static str> {
    let uri = address.parse::<Uri>().unwrap_or_default();
    match (uri.scheme_str(), uri.host(), uri.port_u16()) {
        (Some(scheme @ "https"), Some(host), None | Some(443))
        | (Some(scheme @ "http"), Some(host), None | Some(80)) => Ok(format!("{scheme}://{host}")),
        (Some(scheme @ ("http" | "https")), Some(host), Some(port)) => Ok(format!("{scheme}://{host}:{port}")),
        _ => Err("give the page's address, such as https://example.org"),
    }
}
