//! Experiments, their results, and the Lab view's messages to its workers.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LabRequest {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LabReply {}
