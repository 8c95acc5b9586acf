//! Frames that a program posts as JSON to `/frames`, on a loopback port of their own.

use std::{
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::{
    Json, Router,
    body::to_bytes,
    extract::{Request, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
    routing::post,
};
use serde::{Deserialize, Serialize};
use tlpha_core::{
    csi::{Complex32, DeviceId, Frame, Layout},
    formats::{limits::MAX_ID_BYTES, parse_mac},
};
use tokio::{sync::Semaphore, time::timeout};

use super::{
    Source,
    feed::{Feed, Outlet},
    meter::now_s,
};
use crate::{files, server, token::Token};

const LARGEST_BODY_BYTES: usize = 8 << 20;
const MOST_REQUESTS: usize = 8;
const BODY_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Options {
    #[arg(default_value_t = 8574)]
    port: u16,
}

/// Frames of one layout.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    subcarriers: Vec<i16>,
    spacing_hz: Option<f64>,
    rx: Option<usize>,
    tx: Option<usize>,
    frames: Vec<PushedFrame>,
}

/// It has no field for the upper layer's finding, which only the holder of the keys may give.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PushedFrame {
    id: String,
    csi: Vec<Complex32>,
    time: Option<f64>,
    rssi: Option<f32>,
    sequence: Option<u64>,
}

#[derive(Serialize)]
struct Receipt {
    queued: usize,
    dropped: usize,
}

struct Door {
    /// The push token, which opens nothing else, and the main one.
    tokens: [Token; 2],
    seats: Semaphore,
    outlet: Outlet,
}

pub fn open(Options { port }: Options) -> Result<Box<dyn Source>> {
    let (home, listener) = (files::home()?, TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
    let listener = listener.with_context(|| format!("cannot listen on port {port}; choose another with push:PORT"))?;
    listener.set_nonblocking(true)?;
    let token_path = home.join(Token::LIMITED_FILE);
    let tokens = [Token::limited()?, Token::main()?];
    let address = listener.local_addr()?;
    let usage = format!("Post frames to http://{address}/frames, with the token in {}.", token_path.display());
    tracing::info!("{usage}");
    Ok(Box::new(Feed::start(format!("push:{address}"), format!("No frames arrive. {usage}"), move |outlet| {
        let door = Door { tokens, seats: Semaphore::new(MOST_REQUESTS), outlet: outlet.clone() };
        if let Err(error) = serve(listener, door) {
            outlet.complain(format!("The server has stopped: {error}."));
        }
    })))
}

#[tokio::main(flavor = "current_thread")]
async fn serve(listener: TcpListener, door: Door) -> Result<()> {
    let router = Router::new().route("/frames", post(answer)).with_state(Arc::new(door));
    match server::serve(tokio::net::TcpListener::from_std(listener)?, router).await {}
}

/// The answer's status, the reason under which it is counted, and what the client is told.
struct Refusal(StatusCode, &'static str, String);

async fn answer(State(door): State<Arc<Door>>, request: Request) -> Response {
    match admit(&door, request).await {
        Ok(frames) => {
            let count = frames.len();
            let queued = frames.into_iter().map(|frame| usize::from(door.outlet.send(frame))).sum();
            Json(Receipt { queued, dropped: count - queued }).into_response()
        }
        Err(Refusal(status, reason, message)) => {
            *door.outlet.state().skipped.entry(reason.into()).or_default() += 1;
            (status, format!("{}\n", message.trim_end())).into_response()
        }
    }
}

/// No byte of the body is read before the token has been checked.
async fn admit(door: &Door, request: Request) -> Result<Vec<Frame>, Refusal> {
    if let Some(message) = server::refusal(request.headers(), &[]) {
        return Err(Refusal(StatusCode::FORBIDDEN, "request from another site", message.into()));
    }
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|value| server::bearer_token(value.as_bytes()));
    if !offered.is_some_and(|offered| door.tokens.iter().any(|token| token.matches(offered))) {
        return Err(Refusal(StatusCode::UNAUTHORIZED, "request with a wrong token", "wrong token".into()));
    }
    let Ok(_seat) = door.seats.try_acquire() else {
        let message = format!("over {MOST_REQUESTS} requests at once");
        return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "request while busy", message));
    };
    let Ok(Ok(body)) = timeout(BODY_TIME, to_bytes(request.into_body(), LARGEST_BODY_BYTES)).await else {
        let message = format!("a body takes at most {LARGEST_BODY_BYTES} bytes and {} seconds", BODY_TIME.as_secs());
        return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, "oversized or unfinished request", message));
    };
    decode(&body).map_err(|error| Refusal(StatusCode::BAD_REQUEST, "malformed request", format!("{error:#}")))
}

fn decode(json: &[u8]) -> Result<Vec<Frame>> {
    let Body { subcarriers, spacing_hz, rx, tx, frames } = serde_json::from_slice(json)?;
    ensure!(spacing_hz.is_none_or(|spacing_hz| spacing_hz > 0.0), "spacing_hz must be above zero");
    let layout = Arc::new(Layout::new(subcarriers, spacing_hz, rx.unwrap_or(1), tx.unwrap_or(1))?);
    let (arrived_s, wanted) = (now_s(), layout.values_per_frame());
    let frame = |(number, PushedFrame { id, csi, time, rssi, sequence })| {
        ensure!(csi.len() == wanted, "frame {number} has {} values, and the layout needs {wanted}", csi.len());
        ensure!((1..=MAX_ID_BYTES).contains(&id.len()), "frame {number}: an id takes 1 to {MAX_ID_BYTES} bytes");
        // A MAC address gets the spelling that it has in every capture.
        let id = parse_mac(id.as_bytes()).map_or_else(|| id.as_str().into(), DeviceId::from_mac);
        let frame = Frame::new(time.unwrap_or(arrived_s), id, layout.clone(), csi);
        Ok(Frame { rssi_dbm: rssi, sequence, ..frame })
    };
    frames.into_iter().enumerate().map(frame).collect()
}
