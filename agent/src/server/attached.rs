//! `/ws` on a watching agent: pictures out, commands and models in.

use std::time::Duration;

use anyhow::{Result, ensure};
use axum::extract::ws::WebSocket;
use tlpha_core::protocol::{Command, Event, FromAgent, ToAgent};
use tokio::time::{MissedTickBehavior, interval};

use super::{
    LARGEST_MODEL_BYTES,
    socket::{End, hear, tell},
};
use crate::{hub::Hub, watch::Judge};

const PICTURE_INTERVAL: Duration = Duration::from_millis(200);

pub async fn converse(socket: &mut WebSocket, judge: &Judge, hub: &Hub) -> Result<(), End> {
    let (mut news, mut pictures) = (judge.news(), interval(PICTURE_INTERVAL));
    pictures.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut model, mut told) = (Vec::new(), Vec::new());
    loop {
        tokio::select! {
            _ = pictures.tick() => {
                let snapshot = judge.snapshot().await.map_err(|_| End::Gone)?;
                // The page shows an enrolment only once it is stored, or else with the reason why it is not.
                _ = judge.stored().await;
                let problems: Vec<_> = judge.problems().into_iter().filter(|(part, _)| *part != "source").collect();
                for (_, problem) in problems.iter().filter(|problem| !told.contains(*problem)) {
                    tell(socket, &FromAgent::Error(problem.clone())).await?;
                }
                told = problems;
                tell(socket, &FromAgent::Judging(Box::new(snapshot))).await?;
            }
            Ok(message) = news.recv() => tell(socket, &message).await?,
            message = hear(socket) => {
                let answer = obey(message?, &mut model, judge, hub).await;
                if let Some(answer) = answer.unwrap_or_else(|error| Some(FromAgent::Error(format!("{error:#}")))) {
                    tell(socket, &answer).await?;
                }
            }
        }
    }
}

async fn obey(message: ToAgent, model: &mut Vec<u8>, judge: &Judge, hub: &Hub) -> Result<Option<FromAgent>> {
    match message {
        ToAgent::Steer { source, command } => hub.steer(source, command).await?,
        ToAgent::Look(look) => judge.show(look).await?,
        ToAgent::Engine(command) => {
            ensure!(!matches!(command, Command::Trained(_)), "the agent trains by itself");
            return Ok(judge.command(command).await?.map(|model| FromAgent::Engine(Event::Model(model))));
        }
        ToAgent::ModelPiece { bytes, last } => {
            if model.len() <= LARGEST_MODEL_BYTES {
                model.extend(bytes.as_slice());
            }
            if last {
                let model = std::mem::take(model);
                ensure!(
                    model.len() <= LARGEST_MODEL_BYTES,
                    "the model is over the limit of {LARGEST_MODEL_BYTES} bytes"
                );
                judge.command(Command::LoadModel(model.into())).await?;
                judge.stored().await?;
                return Ok(Some(FromAgent::ModelTaken));
            }
        }
    }
    Ok(None)
}
