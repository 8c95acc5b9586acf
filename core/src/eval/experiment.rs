//! Reads a settings file, and lays out its cases and runs.

use std::collections::BTreeMap;

use serde::Deserialize;
use tlpha_csi::protocol::{
    check_range,
    lab::{Outline, Recipe},
};
use toml::{Table, Value};

use super::{
    EvalError, Measure,
    error::require,
    sweep::{Sweep, SweepSettings, combinations, merge},
    trial::Trial,
};

const MOST_TEXT_BYTES: f64 = 100_000.0;
const MOST_CASES: f64 = 2000.0;
const MOST_SEEDS: f64 = 100.0;
const MOST_CHARTS: f64 = 100.0;
const MOST_KEY_PARTS: f64 = 10.0;
/// The tables that describe a trial. The rest of a file is its [`Header`].
const TRIAL_TABLES: [&str; 6] = ["scenario", "settings", "frames", "spoofers", "attack", "transfer"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Header {
    title: Option<String>,
    about: String,
    /// What this size leaves out.
    size: Option<String>,
    seed: u32,
    seeds: Option<u32>,
    captures: Vec<String>,
    test_captures: Vec<String>,
    methods: Option<Vec<Value>>,
    sweep: BTreeMap<String, SweepSettings>,
    chart: Vec<ChartSettings>,
    table: Option<Vec<Measure>>,
    confusion: bool,
    test_every_epochs: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChartSettings {
    x: String,
    y: Measure,
    #[serde(default)]
    panels: Vec<String>,
    #[serde(default)]
    even: bool,
}

#[derive(Clone)]
pub(super) struct ChartPlan {
    pub x: Axis,
    pub y: Measure,
    /// Each combination of these sweeps gets a chart of its own.
    pub panels: Vec<usize>,
    /// Whether a sweep's numbers stand at even steps.
    pub even: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    Sweep(usize),
    /// Followed within a run.
    Along(Measure),
}

/// One step of each sweep.
#[derive(Clone)]
pub(super) struct Case {
    pub steps: Vec<usize>,
    pub trial: Trial,
}

#[derive(Clone)]
pub struct Experiment {
    outline: Outline,
    /// A settings file that gives this very experiment.
    pub(super) settings: String,
    captures: [Vec<String>; 2],
    pub(super) sweeps: Vec<Sweep>,
    pub(super) cases: Vec<Case>,
    /// The cases of each run, for one seed.
    groups: Vec<Vec<usize>>,
    pub(super) charts: Vec<ChartPlan>,
    pub(super) table: Vec<Measure>,
    pub(super) confusion: bool,
    pub(super) test_every_epochs: u32,
}

impl Experiment {
    pub fn new(recipe: &Recipe) -> Result<Self, EvalError> {
        let mut file = resolve(recipe)?;
        let settings = file.to_string();
        let base: Table = TRIAL_TABLES.iter().filter_map(|&name| file.remove_entry(name)).collect();
        let header: Header = file.try_into()?;
        let captured = !header.captures.is_empty();
        require(captured || header.test_captures.is_empty(), "every capture is for the test: one must be learned")?;

        let (seed, seeds) = (header.seed, header.seeds.unwrap_or(1));
        check_range("the number of seeds", seeds, 1.0, MOST_SEEDS)?;
        check_range("the seed", seed, 0.0, f64::from(u32::MAX) - MOST_SEEDS)?;
        let test_every_epochs = header.test_every_epochs.unwrap_or(1);
        check_range("test_every_epochs", test_every_epochs, 1.0, u32::MAX.into())?;
        let table = header.table.unwrap_or_else(Measure::totals);
        table.iter().try_for_each(|&measure| require_total(measure))?;

        let sweeps = sweeps(header.methods, header.sweep)?;
        let charts: Vec<_> = header.chart.into_iter().map(|chart| chart.plan(&sweeps)).collect::<Result<_, _>>()?;
        let panels = |chart: &ChartPlan| count_combinations(chart.panels.iter().map(|&sweep| &sweeps[sweep]));
        check_range("the number of charts", charts.iter().map(panels).sum::<f64>(), 0.0, MOST_CHARTS)?;
        let cases = cases(&base, &sweeps, captured)?;
        let groups = groups(&cases);

        let source = if captured { "Captured frames" } else { "Simulated frames" };
        let seeding = if seeds == 1 { format!("seed {seed}") } else { format!("seeds {seed} to {}", seed + seeds - 1) };
        let caption = format!("{source}, {seeding}. {}", header.size.unwrap_or_default()).trim_end().into();
        let (title, runs) = (header.title.unwrap_or("Experiment".into()), groups.len() as u32 * seeds);
        Ok(Self {
            outline: Outline { title, about: header.about.trim().replace('\n', " "), caption, seed, seeds, runs },
            captures: [header.captures, header.test_captures],
            confusion: header.confusion,
            settings,
            sweeps,
            cases,
            groups,
            charts,
            table,
            test_every_epochs,
        })
    }

    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The names of the captures to learn from, and of those for the test alone.
    pub fn captures(&self) -> &[Vec<String>; 2] {
        &self.captures
    }

    /// A run's seed and cases. Every case has its first seed before any has its second.
    pub(super) fn run_plan(&self, run: u32) -> (u32, &[usize]) {
        let groups = self.groups.len() as u32;
        (self.outline.seed + run / groups, &self.groups[(run % groups) as usize])
    }

    /// Whether some chart follows a measure that `wanted` picks along `axis`.
    pub(super) fn follows(&self, axis: Measure, wanted: impl Fn(Measure) -> bool) -> bool {
        self.charts.iter().any(|chart| chart.x == Axis::Along(axis) && wanted(chart.y))
    }

    /// Names a case by its steps in the sweeps that `shown` picks and that vary.
    pub(super) fn describe(&self, steps: &[usize], shown: impl Fn(usize) -> bool) -> Vec<String> {
        let named = |&sweep: &usize| shown(sweep) && self.is_telling(sweep);
        (0..steps.len()).filter(named).map(|sweep| self.sweeps[sweep].describe(steps[sweep])).collect()
    }

    pub(super) fn is_telling(&self, sweep: usize) -> bool {
        self.sweeps[sweep].steps.len() > 1 || self.sweeps[sweep].name == "method"
    }
}

/// The file with its quick size and the user's changes worked in.
fn resolve(recipe: &Recipe) -> Result<Table, EvalError> {
    check_range("the settings' length in bytes", recipe.text.len() as f64, 0.0, MOST_TEXT_BYTES)?;
    let mut file: Table = recipe.text.parse()?;
    if let Some(quick) = file.remove("quick").filter(|_| recipe.quick) {
        merge(&mut file, &quick.try_into()?);
    }
    for change in &recipe.changes {
        merge(&mut file, &change.parse()?);
    }
    if !recipe.captures.is_empty() || !recipe.test_captures.is_empty() {
        file.insert("captures".into(), recipe.captures.clone().into());
        file.insert("test_captures".into(), recipe.test_captures.clone().into());
    }
    Ok(file)
}

/// `methods` is short for a sweep named `method`, which comes first.
fn sweeps(methods: Option<Vec<Value>>, mut named: BTreeMap<String, SweepSettings>) -> Result<Vec<Sweep>, EvalError> {
    if let Some(values) = methods {
        named.insert("method".into(), SweepSettings { label: None, key: Some("settings.method".into()), values });
    }
    for key in named.values().flat_map(|sweep| &sweep.key) {
        check_range("the number of parts in a sweep's key", key.split('.').count() as f64, 1.0, MOST_KEY_PARTS)?;
    }
    let first = named.remove_entry("method");
    first.into_iter().chain(named).map(|(name, settings)| Sweep::new(name, settings)).collect()
}

fn count_combinations<'a>(sweeps: impl IntoIterator<Item = &'a Sweep>) -> f64 {
    sweeps.into_iter().map(|sweep| sweep.steps.len() as f64).product()
}

fn cases(base: &Table, sweeps: &[Sweep], captured: bool) -> Result<Vec<Case>, EvalError> {
    check_range("the number of cases", count_combinations(sweeps), 1.0, MOST_CASES)?;
    let mut cases: Vec<Case> = Vec::new();
    for steps in combinations(sweeps) {
        let mut table = base.clone();
        sweeps.iter().zip(&steps).for_each(|(sweep, &step)| merge(&mut table, &sweep.steps[step].change));
        let trial = Trial::new(table, captured)?;
        if let Some(twin) = cases.iter().find(|case| case.trial == trial) {
            let sweep = (0..steps.len()).find(|&sweep| twin.steps[sweep] != steps[sweep]).expect("the steps differ");
            let hint = if captured { "; captures do not follow the simulator's settings" } else { "" };
            let name = &sweeps[sweep].name;
            return Err(EvalError::Unfit(format!("two values of the sweep '{name}' come to the same{hint}")));
        }
        if !trial.freezes_too_much() {
            cases.push(Case { steps, trial });
        }
    }
    require(!cases.is_empty(), "transfer.frozen_layers is more than any of these networks has")?;
    Ok(cases)
}

fn groups(cases: &[Case]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        match groups.iter_mut().find(|group| cases[group[0]].trial.shares_offline_phase(&case.trial)) {
            Some(group) => group.push(position),
            None => groups.push(vec![position]),
        }
    }
    groups
}

fn require_total(measure: Measure) -> Result<(), EvalError> {
    require(Measure::totals().contains(&measure), format!("'{}' has no single value for a test", measure.label()))
}

impl ChartSettings {
    fn plan(self, sweeps: &[Sweep]) -> Result<ChartPlan, EvalError> {
        let Self { x, y, panels, even } = self;
        let find = |name: &String| {
            let position = sweeps.iter().position(|sweep| sweep.name == *name);
            position.ok_or_else(|| EvalError::Unfit(format!("a chart names '{name}', and there is no such sweep")))
        };
        let axis = match (find(&x), Value::from(x.as_str()).try_into()) {
            (Err(_), Ok(along)) => {
                require(y.follows(along), format!("'{}' cannot be drawn against '{x}'", y.label()))?;
                Axis::Along(along)
            }
            (sweep, _) => {
                require_total(y)?;
                Axis::Sweep(sweep?)
            }
        };
        Ok(ChartPlan { x: axis, y, panels: panels.iter().map(find).collect::<Result<_, _>>()?, even })
    }
}
