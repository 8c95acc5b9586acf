//! What runs report, kept run by run so that the order of arrival leaves no trace.

use serde::{Deserialize, Serialize};
use tlpha_csi::DeviceId;

use super::{Experiment, Measure};

/// One report of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub(super) run: u32,
    pub(super) case: u32,
    pub(super) news: News,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum News {
    /// From 0 to 1.
    Progress(f32),
    Point(Point),
    Confusion(Vec<Confused>),
    Note(String),
    Finished,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Point {
    pub measure: Measure,
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    /// Its place on a curve. Without one, it is of the whole test.
    pub along: Option<(Measure, f64)>,
    /// Which frames it describes, if not all.
    pub part: Option<String>,
}

impl Point {
    pub fn total(measure: Measure, value: f64) -> Self {
        Self { measure, value, interval: None, along: None, part: None }
    }

    pub fn along(measure: Measure, value: f64, axis: Measure, at: f64) -> Self {
        Self { along: Some((axis, at)), ..Self::total(measure, value) }
    }
}

/// A cell of the confusion matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Confused {
    pub sender: DeviceId,
    pub taken_for: Option<DeviceId>,
    pub frames: u64,
}

/// What one seed of one case gave.
#[derive(Clone, Default)]
pub(super) struct Record {
    pub points: Vec<Point>,
    pub confusion: Vec<Confused>,
    notes: Vec<String>,
}

pub struct Results {
    pub(super) experiment: Experiment,
    /// `[case][seed]`
    pub(super) records: Vec<Vec<Record>>,
    progress: Vec<f32>,
    pub(super) finished_runs: u32,
}

impl Results {
    pub fn new(experiment: Experiment) -> Self {
        let outline = experiment.outline();
        let records = vec![vec![Record::default(); outline.seeds as usize]; experiment.cases.len()];
        Self { records, progress: vec![0.0; outline.runs as usize], finished_runs: 0, experiment }
    }

    /// `finding` must come from a run of the same experiment.
    pub fn add(&mut self, Finding { run, case, news }: Finding) {
        let seed = self.experiment.run_plan(run).0 - self.experiment.outline().seed;
        let record = &mut self.records[case as usize][seed as usize];
        match news {
            News::Progress(done) => self.progress[run as usize] = done,
            News::Point(point) => record.points.push(point),
            News::Confusion(cells) => record.confusion = cells,
            News::Note(note) => record.notes.push(note),
            News::Finished => (self.progress[run as usize], self.finished_runs) = (1.0, self.finished_runs + 1),
        }
    }

    /// From 0 to 1, with every run counting the same.
    pub fn done(&self) -> f32 {
        self.progress.iter().sum::<f32>() / self.progress.len() as f32
    }

    /// Each once, in the order of the cases.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut seen = std::collections::BTreeSet::new();
        let all = self.records.iter().flatten().flat_map(|record| &record.notes);
        all.filter(|note| seen.insert(*note)).cloned().collect()
    }
}
