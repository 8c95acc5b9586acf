//! The watching agent's HTTP API. It names devices and alerts, and never a path or an address.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query, Request, State},
    http::{StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{delete, get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tlpha_core::{
    csi::DeviceId,
    protocol::{Alert, Command, DeviceState, Review, Window},
};

use super::{LARGEST_MODEL_BYTES, bearer_token};
use crate::{token::Token, watch::Judge};

const LARGEST_REQUEST_BYTES: usize = 1 << 20;

type Shared = State<Arc<Judge>>;
type Answer<T = StatusCode> = Result<T, (StatusCode, String)>;

/// `limited` opens the metrics and nothing else.
pub fn router(judge: Arc<Judge>, main: &Token, limited: &Token) -> Router {
    let needing = |tokens: Vec<Token>| middleware::from_fn_with_state(Arc::new(tokens), authorise);
    let commands = Router::new()
        .route("/api/status", get(status))
        .route("/api/enroll", post(enroll))
        .route("/api/learn", post(learn_now))
        .route("/api/devices/{id}", delete(remove))
        .route("/api/devices/{id}/vouch", post(vouch))
        .route("/api/move", post(settle_move))
        .route("/api/alerts", get(alerts))
        .route("/api/alerts/{number}/review", post(review))
        .route("/api/model", get(model).put(replace_model).layer(DefaultBodyLimit::max(LARGEST_MODEL_BYTES)))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST_BYTES))
        .route_layer(needing(vec![main.clone()]));
    let readings =
        Router::new().route("/metrics", get(metrics)).route_layer(needing(vec![main.clone(), limited.clone()]));
    commands.merge(readings).route("/health", get(health)).with_state(judge)
}

/// Runs before any of the body is read.
async fn authorise(State(tokens): State<Arc<Vec<Token>>>, request: Request, next: Next) -> Response {
    let offered = request.headers().get(header::AUTHORIZATION).and_then(|value| bearer_token(value.as_bytes()));
    if offered.is_some_and(|offered| tokens.iter().any(|token| token.matches(offered))) {
        return next.run(request).await;
    }
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], "a missing or wrong token\n").into_response()
}

fn failing(status: StatusCode) -> impl Fn(anyhow::Error) -> (StatusCode, String) {
    move |error| (status, format!("{error:#}\n"))
}

/// Success means that what the command changed is on the disk.
async fn carry_out(judge: &Judge, command: Command) -> Answer {
    judge.command(command).await.map_err(failing(StatusCode::BAD_REQUEST))?;
    judge.stored().await.map_err(failing(StatusCode::INSUFFICIENT_STORAGE))?;
    Ok(StatusCode::NO_CONTENT)
}

async fn status(State(judge): Shared) -> Answer<Json<Value>> {
    let looked = judge.look(|engine| {
        let device = |id: DeviceId| json!({ "state": engine.device_state(&id), "id": id });
        json!({
            "phase": engine.phase(),
            "settings": engine.settings(),
            "move_unsettled": engine.is_move_unsettled(),
            "devices": engine.devices().into_iter().map(device).collect::<Value>(),
        })
    });
    let mut status = looked.await.map_err(failing(StatusCode::INTERNAL_SERVER_ERROR))?;
    judge.stored().await.map_err(failing(StatusCode::INSUFFICIENT_STORAGE))?;
    status["problems"] = judge.problems().into_iter().map(|(_, problem)| problem).collect();
    Ok(Json(status))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Enrolment {
    ids: Vec<DeviceId>,
    #[serde(default)]
    window: Window,
}

async fn enroll(State(judge): Shared, Json(Enrolment { ids, window }): Json<Enrolment>) -> Answer {
    if ids.iter().any(|id| id.as_str().is_empty()) {
        return Err((StatusCode::BAD_REQUEST, "an id is empty\n".into()));
    }
    carry_out(&judge, Command::Enroll { ids, window }).await.and(Ok(StatusCode::ACCEPTED))
}

async fn learn_now(State(judge): Shared) -> Answer {
    carry_out(&judge, Command::LearnNow).await.and(Ok(StatusCode::ACCEPTED))
}

async fn remove(State(judge): Shared, Path(id): Path<DeviceId>) -> Answer {
    let sought = id.clone();
    let state = judge.look(move |engine| engine.device_state(&sought)).await;
    if state.is_ok_and(|state| state == DeviceState::Heard) {
        return Err((StatusCode::NOT_FOUND, format!("{id} is not enrolled\n")));
    }
    carry_out(&judge, Command::Remove(id)).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Vouching {
    seconds: f64,
}

async fn vouch(State(judge): Shared, Path(id): Path<DeviceId>, Json(Vouching { seconds }): Json<Vouching>) -> Answer {
    carry_out(&judge, Command::Vouch { id, seconds }).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settlement {
    keep: bool,
}

async fn settle_move(State(judge): Shared, Json(Settlement { keep }): Json<Settlement>) -> Answer {
    carry_out(&judge, Command::SettleMove { keep }).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Since {
    #[serde(default)]
    after: i64,
}

async fn alerts(State(judge): Shared, Query(Since { after }): Query<Since>) -> Answer<Json<Vec<Alert>>> {
    let stored = tokio::task::block_in_place(|| judge.store.alerts_after(after));
    stored.map(Json).map_err(failing(StatusCode::INTERNAL_SERVER_ERROR))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reviewing {
    review: Review,
}

async fn review(State(judge): Shared, Path(alert): Path<u64>, Json(Reviewing { review }): Json<Reviewing>) -> Answer {
    carry_out(&judge, Command::Review { alert, review }).await
}

async fn model(State(judge): Shared) -> Answer<Vec<u8>> {
    judge.look(|engine| engine.model().to_bytes()).await.map_err(failing(StatusCode::INTERNAL_SERVER_ERROR))
}

async fn replace_model(State(judge): Shared, model: Bytes) -> Answer {
    carry_out(&judge, Command::LoadModel(Vec::from(model).into())).await
}

async fn metrics(State(judge): Shared) -> Answer<impl IntoResponse> {
    let text = judge.metrics().await.map_err(failing(StatusCode::INTERNAL_SERVER_ERROR))?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

/// Needs no token, so it names only the failing parts.
async fn health(State(judge): Shared) -> Answer<&'static str> {
    judge.look(|_| ()).await.map_err(failing(StatusCode::SERVICE_UNAVAILABLE))?;
    let parts: Vec<&str> = judge.problems().into_iter().map(|(part, _)| part).collect();
    if parts.is_empty() { Ok("ok\n") } else { Err((StatusCode::SERVICE_UNAVAILABLE, parts.join("\n") + "\n")) }
}
