//! `/ws`: frames and source statuses out, steering in.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket},
    },
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use tlpha_core::protocol::{CLOSE_REFUSED, FromAgent, Greeting, ToAgent, VERSION, decode, encode};
use tokio::time::timeout;

use super::{Server, attached};

const LARGEST_MESSAGE_BYTES: usize = 64 * 1024;
const GREETING_TIME: Duration = Duration::from_secs(5);
/// A client that reads nothing for this long gives up its seat.
const STALL_TIME: Duration = Duration::from_secs(60);

/// Why a conversation ended.
pub enum End {
    Gone,
    Refused(String),
}

pub async fn upgrade(State(server): State<Arc<Server>>, headers: HeaderMap, upgrade: WebSocketUpgrade) -> Response {
    let authorization = headers.get(header::AUTHORIZATION).map(|value| value.as_bytes());
    if authorization.is_some_and(|value| !bearer_token(value).is_some_and(|token| server.token.matches(token))) {
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "wrong token\n").into_response();
    }
    let authorised = authorization.is_some();
    let Ok(seat) = server.seats.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "too many clients\n").into_response();
    };
    let upgrade = upgrade.max_message_size(LARGEST_MESSAGE_BYTES).max_frame_size(LARGEST_MESSAGE_BYTES);
    upgrade.on_upgrade(move |mut socket| async move {
        let _seat = seat;
        if let Err(End::Refused(reason)) = converse(&mut socket, &server, authorised).await {
            tracing::warn!("refused a client: {reason}");
            _ = send(&mut socket, Message::Close(Some(CloseFrame { code: CLOSE_REFUSED, reason: reason.into() })))
                .await;
        }
    })
}

pub fn bearer_token(authorization: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = authorization.split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then_some(token)
}

async fn converse(socket: &mut WebSocket, server: &Server, authorised: bool) -> Result<(), End> {
    if !authorised {
        let first =
            timeout(GREETING_TIME, receive(socket)).await.map_err(|_| End::Refused("no token came".into()))??;
        check_greeting(&first, server)?;
    }
    if let Some(judge) = &server.judge {
        tell(socket, &FromAgent::Hello { version: VERSION }).await?;
        return attached::converse(socket, judge, &server.hub).await;
    }
    let (mut packets, mut statuses) = (server.hub.subscribe(), server.hub.statuses());
    let sources = FromAgent::Sources(statuses.borrow_and_update().clone());
    tell(socket, &FromAgent::Hello { version: VERSION }).await?;
    tell(socket, &sources).await?;
    loop {
        tokio::select! {
            next = packets.next() => {
                let (packet, missed) = next.ok_or(End::Gone)?;
                if missed > 0 {
                    tell(socket, &FromAgent::Dropped(missed)).await?;
                }
                send(socket, Message::Binary(packet.encoded())).await?;
            }
            Ok(()) = statuses.changed() => {
                let sources = FromAgent::Sources(statuses.borrow_and_update().clone());
                tell(socket, &sources).await?;
            }
            message = hear(socket) => {
                let done = match message? {
                    ToAgent::Steer { source, command } => server.hub.steer(source, command).await,
                    _ => Err(anyhow::anyhow!("this agent does not judge; `tlpha watch` does")),
                };
                if let Err(error) = done {
                    tell(socket, &FromAgent::Error(format!("{error:#}"))).await?;
                }
            }
        }
    }
}

pub async fn hear(socket: &mut WebSocket) -> Result<ToAgent, End> {
    decode(&receive(socket).await?).map_err(|error| End::Refused(error.to_string()))
}

fn check_greeting(message: &[u8], server: &Server) -> Result<(), End> {
    let greeting = serde_json::from_slice::<Greeting>(message).ok();
    match greeting.filter(|greeting| server.token.matches(greeting.token.as_bytes())) {
        None => Err(End::Refused("wrong token".into())),
        Some(Greeting { version: VERSION, .. }) => Ok(()),
        Some(Greeting { version, .. }) => Err(End::Refused(format!(
            "the page speaks protocol {version} and the agent {VERSION}; use the agent's own page"
        ))),
    }
}

async fn receive(socket: &mut WebSocket) -> Result<axum::body::Bytes, End> {
    loop {
        match socket.recv().await {
            None | Some(Ok(Message::Close(_))) => return Err(End::Gone),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
            Some(Ok(message)) => return Ok(message.into_data()),
            Some(Err(error)) => {
                let oversized = matches!(error.into_inner().downcast_ref(), Some(tungstenite::Error::Capacity(_)));
                return Err(if oversized { End::Refused("an oversized message".into()) } else { End::Gone });
            }
        }
    }
}

pub async fn tell(socket: &mut WebSocket, message: &FromAgent) -> Result<(), End> {
    send(socket, Message::Binary(encode(message).into())).await
}

async fn send(socket: &mut WebSocket, message: Message) -> Result<(), End> {
    timeout(STALL_TIME, socket.send(message)).await.ok().and_then(Result::ok).ok_or(End::Gone)
}
