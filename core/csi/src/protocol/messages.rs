//! The messages on the agent's websocket, and between the page and its workers.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    Batch, Command, Event, Job, Look, Outcome, Progress, Scenario, Snapshot, SourceCommand, SourceStatus,
    data::{DataReply, DataRequest, ReadSettings},
    lab::{LabReply, LabRequest},
};

/// The first message, as JSON text, of a client that cannot send an `Authorization` header.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub token: String,
    pub version: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromAgent {
    /// Always the first message, and the same in every version.
    Hello {
        version: u32,
    },
    Frames(Batch),
    Sources(Vec<SourceStatus>),
    /// This many frames were not sent, because the client read too slowly.
    Dropped(u64),
    Error(String),
    /// A watching agent sends these in place of frames.
    Judging(Box<Snapshot>),
    Progress {
        progress: Progress,
        seconds_left: f32,
    },
    /// What came of a command, or of a training.
    Engine(Event),
    /// The model that this client sent is stored, and judging.
    ModelTaken,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToAgent {
    /// `source` is a position in `FromAgent::Sources`.
    Steer {
        source: usize,
        command: SourceCommand,
    },
    /// The rest are for a watching agent.
    Engine(Command),
    Look(Look),
    /// A model file, in pieces of at most [`MODEL_PIECE_BYTES`], so that no message is large.
    ModelPiece {
        bytes: ByteBuf,
        last: bool,
    },
}

pub const MODEL_PIECE_BYTES: usize = 60_000;

/// The websocket close code with which the agent turns a client away for good.
pub const CLOSE_REFUSED: u16 = 1008;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToWorker {
    /// Takes frames from a simulation in the worker, starting afresh.
    Simulate {
        name: String,
        scenario: Scenario,
    },
    /// Takes frames from the files that the worker was last given.
    Replay {
        settings: ReadSettings,
        keep_model: bool,
    },
    /// Starts or ends a recording of what arrives.
    Record(bool),
    /// Takes frames from an agent.
    Connect {
        url: String,
        token: String,
    },
    Engine(Command),
    Steer {
        source: usize,
        command: SourceCommand,
    },
    /// Gives the page's model to the watching agent.
    HandOver,
    /// Answers `FromWorker::WantsModel`.
    Restore(Option<ByteBuf>),
    Look(Look),
    /// For the second worker, which does nothing else.
    Train(Job),
    /// For a worker of the Lab view's pool.
    Lab(LabRequest),
    /// For the Data view's worker.
    Data(DataRequest),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromWorker {
    /// Anything sent before this would be lost.
    Ready,
    Link(Link),
    /// Asks for the model that the browser keeps under this name.
    WantsModel(String),
    /// Keep this model in the browser, or without one forget the name. `adapted` means that nothing else changed.
    KeepModel {
        name: String,
        model: Option<ByteBuf>,
        adapted: bool,
    },
    Snapshot(Box<Snapshot>),
    Engine(Event),
    Progress {
        progress: Progress,
        seconds_left: f32,
    },
    Trained(Outcome),
    Lab(LabReply),
    Data(DataReply),
}

/// The worker's connection to an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Link {
    #[default]
    None,
    Connecting,
    Connected,
    /// It will try again by itself.
    Lost,
    Refused(String),
}
