//! Experiments, their results, and the Lab view's messages to its workers.
//!
//! One worker keeps the results and turns them into figures. A pool of others does the runs.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::data::ReadSettings;

/// A settings file that comes with the product.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    pub title: String,
    pub text: String,
}

impl Preset {
    /// The one behind `tlpha evaluate`.
    pub const EVALUATE: &str = "evaluate";
}

/// A settings file, and what the user chose beside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub text: String,
    /// Whether the file's `[quick]` table applies.
    pub quick: bool,
    /// Lines of TOML that have the last word, such as `seed = 3`.
    pub changes: Vec<String>,
    /// File names, in place of any in the text.
    pub captures: Vec<String>,
    pub test_captures: Vec<String>,
}

/// What a recipe comes to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub title: String,
    pub about: String,
    /// The size, the source of the frames and the seeds, in a line.
    pub caption: String,
    pub seed: u32,
    pub seeds: u32,
    pub runs: u32,
}

/// The results so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub outline: Outline,
    /// From 0 to 1.
    pub done: f32,
    pub finished_runs: u32,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub x_label: String,
    pub y_label: String,
    /// Names for x = 0, 1, 2 and so on. Without them, x is a number.
    pub steps: Vec<String>,
    /// Whether a line joins each series' marks.
    pub joined: bool,
    /// The y axis covers at least this.
    pub y_reach: [f64; 2],
    pub series: Vec<Series>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub marks: Vec<Mark>,
}

/// A mean over seeds, within `low` and `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Export {
    Csv,
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LabRequest {
    ListPresets,
    Check(Recipe),
    /// Forgets the results so far, and expects those of this recipe.
    Begin(Recipe),
    /// What a worker of the pool has found.
    Collect(ByteBuf),
    Export(Export),
    /// Asks for the results as bytes to keep, with this link to their settings.
    Keep(String),
    /// Shows such bytes, unless an experiment has begun.
    Restore(ByteBuf),
    /// Makes this worker one of the pool. Any captures go to it first, as browser objects.
    Join(Recipe, ReadSettings),
    Run(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LabReply {
    Presets(Vec<Preset>),
    Checked(Result<Outline, String>),
    Begun(Recipe, Outline),
    Figures(Box<Figures>),
    Exported(Export, ByteBuf),
    Kept(ByteBuf),
    Restored {
        figures: Box<Figures>,
        link: String,
    },
    /// The page passes these on unread.
    Found(ByteBuf),
    /// A worker of the pool is ready for a run.
    Idle,
    Failed(String),
}
