//! The settings of one case: where its frames come from, who spoofs, and what learns.

use serde::Deserialize;
use tlpha_csi::{
    DeviceId,
    protocol::{AttackKind, Method, Scenario, Settings, check_range},
};
use tlpha_nets::Architecture;
use toml::{Table, Value};

use super::{EvalError, error::require, sweep::merge};

const MOST_FRAMES: f64 = 1e6;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trial {
    pub scenario: Scenario,
    pub settings: Settings,
    pub frames: Frames,
    pub spoofers: Spoofers,
    /// In a simulation, it takes the place of `spoofers`.
    pub attack: Option<StagedAttack>,
    pub transfer: Option<Transfer>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Frames {
    /// Simulated for each device.
    pub train: u32,
    pub test: u32,
    /// The first part of each device's captured frames, which is learned.
    pub train_share: f64,
    /// Whether captured frames get white noise, at the scenario's SNR.
    pub add_noise: bool,
}

impl Default for Frames {
    fn default() -> Self {
        Self { train: 100, test: 100, train_share: 0.5, add_noise: false }
    }
}

/// Devices whose test frames claim the ids of others.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spoofers {
    pub kind: SpooferKind,
    /// The share of the devices that are strangers or trained spoofers, unless `ids` names them.
    pub share: f64,
    pub ids: Vec<DeviceId>,
}

impl Default for Spoofers {
    fn default() -> Self {
        Self { kind: SpooferKind::None, share: 0.5, ids: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SpooferKind {
    None,
    /// Never seen in training.
    Strangers,
    /// Learned under their own ids, and in the test they only spoof.
    Trained,
    /// Every device is enrolled, and spoofs every other.
    Insiders,
}

/// One of the simulator's attacks, on every device.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StagedAttack {
    pub kind: AttackKind,
    /// Test frames of each device before it starts.
    #[serde(default)]
    pub after: u32,
    /// The attacker is heard in one frame interval of this many.
    pub one_in: Option<u32>,
    /// A nearby attacker takes a new place, anywhere within its distance, after this many frame intervals.
    pub roams_every: Option<u32>,
    /// Whether it sends during training too, where it is learned under an id of its own.
    #[serde(default)]
    pub trained: bool,
}

/// The TL-PHA paper's online phase, between offline training and the test.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transfer {
    /// The first so many devices are learned offline. Without it, all are.
    pub offline_devices: Option<u32>,
    /// The last so many are online.
    pub online_devices: Option<u32>,
    /// New frames of each online device.
    pub frames: u32,
    pub start: Start,
    pub frozen_layers: Option<u32>,
    pub epochs: Option<u32>,
}

impl Default for Transfer {
    fn default() -> Self {
        let start = Start::FineTune;
        Self { offline_devices: None, online_devices: None, frames: 5, start, frozen_layers: None, epochs: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    FineTune,
    /// From the new frames alone.
    Scratch,
    /// The offline model as it is.
    Unchanged,
}

impl Trial {
    pub fn new(mut table: Table, captured: bool) -> Result<Self, EvalError> {
        if let Some(Value::Table(scenario)) = table.get_mut("scenario") {
            fill_from_base(scenario)?;
        }
        let mut trial: Self = table.try_into()?;
        let unseeded = (trial.scenario.seed, trial.settings.seed) == (0, 0);
        require(unseeded, "set `seed` at the top of the file: it seeds both the scenario and the methods")?;
        trial.check()?;
        if captured {
            let only_staged = trial.attack.take().is_some() && trial.spoofers.kind == SpooferKind::None;
            require(!only_staged, "this experiment stages an attack in the simulator, so it takes no captures")?;
            // What captures ignore must not make two cases differ.
            let snr_db = if trial.frames.add_noise { trial.scenario.snr_db } else { 0.0 };
            trial.scenario = Scenario { snr_db, ..Scenario::default() };
            (trial.frames.train, trial.frames.test) = (0, 0);
        }
        require(trial.attack.is_none() || trial.transfer.is_none(), "[attack] and [transfer] do not go together")?;
        Ok(trial)
    }

    fn check(&self) -> Result<(), EvalError> {
        self.scenario.check()?;
        self.settings.check()?;
        check_range("frames.train", self.frames.train, 3.0, MOST_FRAMES)?;
        check_range("frames.test", self.frames.test, 1.0, MOST_FRAMES)?;
        check_range("the share of frames for training", self.frames.train_share, 0.01, 0.99)?;
        check_range("spoofers.share", self.spoofers.share, 0.01, 0.99)?;
        if let Some(attack) = &self.attack {
            attack.kind.check()?;
            check_range("attack.after", attack.after, 0.0, f64::from(self.frames.test - 1))?;
            check_range("attack.one_in", attack.one_in.unwrap_or(1), 1.0, MOST_FRAMES)?;
            check_range("attack.roams_every", attack.roams_every.unwrap_or(1), 1.0, MOST_FRAMES)?;
            require(!attack.trained || attack.after == 0, "a trained attacker sends from the start: drop `after`")?;
        }
        if let Some(transfer) = &self.transfer {
            check_range("transfer.frames", transfer.frames, 3.0, MOST_FRAMES)?;
            Settings { epochs: transfer.epochs, ..self.settings }.check()?;
        }
        Ok(())
    }

    /// Whether it would freeze more layers than its network has. One sweep of depths can then serve every network.
    pub fn freezes_too_much(&self) -> bool {
        let architecture = match self.settings.method {
            Method::TpNet => Architecture::TpNet,
            Method::Cnn2 => Architecture::Cnn2,
            Method::GcNet => Architecture::GcNet,
            Method::Vgg7 => Architecture::Vgg7,
            _ => return false,
        };
        let depth = self.transfer.as_ref().and_then(|transfer| transfer.frozen_layers);
        depth.is_some_and(|depth| depth as usize > architecture.freezable_layers())
    }

    /// Whether one set of frames and one offline model serve both.
    pub fn shares_offline_phase(&self, other: &Self) -> bool {
        let offline = |trial: &Self| Some(trial.transfer.as_ref()?.offline_devices);
        offline(self).is_some()
            && offline(self) == offline(other)
            && (&self.scenario, &self.settings, &self.frames) == (&other.scenario, &other.settings, &other.frames)
            && self.spoofers == other.spoofers
    }

    pub fn online_frames(&self) -> usize {
        self.transfer.as_ref().map_or(0, |transfer| transfer.frames as usize)
    }

    pub fn seeded(&self, seed: u32) -> Self {
        let mut trial = self.clone();
        (trial.scenario.seed, trial.settings.seed) = (seed.into(), seed.into());
        trial
    }
}

/// `base` names the scenario that supplies whatever is left out.
fn fill_from_base(scenario: &mut Table) -> Result<(), EvalError> {
    let Some(name) = scenario.remove("base") else { return Ok(()) };
    let presets = Scenario::presets();
    let Some((_, base)) = presets.iter().find(|preset| Some(preset.0) == name.as_str()) else {
        let names = presets.map(|preset| preset.0).join(", ");
        return Err(EvalError::Unfit(format!("scenario.base is {name}, but must be one of {names}")));
    };
    let mut filled = Table::try_from(base).expect("a scenario is a table");
    merge(&mut filled, scenario);
    *scenario = filled;
    Ok(())
}
