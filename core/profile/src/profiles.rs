//! All the profiles of one layout.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use tlpha_csi::{Complex32, DeviceId, Frame, Layout};

use crate::{
    Decision, Drift, Settings,
    grid::Grid,
    hermitian::Hermitian,
    learn::{Candidate, Findings},
    model::{ALIGNMENT_FLOOR, Others},
    profile::Profile,
    spread,
};

/// The fewest frames that can be split into some to learn from and some to calibrate on.
pub const MIN_FRAMES: usize = 3;
/// The first byte of the stored form. Any change to a stored type needs a new one, and a reader for the old.
const VERSION: u8 = 1;
/// A new device is tried against this many of the most similar profiles, with this many frames each.
const NEIGHBOURS: usize = 6;
const PROBES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the profiles are stored in version {0}, and this release reads version {VERSION}")]
    Version(u8),
    #[error("the profiles are cut short or damaged: {0}")]
    Encoding(#[from] tlpha_csi::protocol::DecodeError),
    #[error("the profile of '{0}' is damaged")]
    Damaged(DeviceId),
    #[error("the profiles are for {0}, which is not the layout expected")]
    OtherLayout(Arc<Layout>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    layout: Arc<Layout>,
    settings: Settings,
    profiles: BTreeMap<DeviceId, Profile>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Stored")]
pub struct Profiles {
    stored: Stored,
    grid: Grid,
}

impl Serialize for Profiles {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl TryFrom<Stored> for Profiles {
    type Error = LoadError;

    fn try_from(stored: Stored) -> Result<Self, LoadError> {
        let grid = Grid::new(&stored.layout);
        match stored.profiles.iter().find(|(_, profile)| !profile.is_valid(&stored.layout, &grid)) {
            Some((id, _)) => Err(LoadError::Damaged(id.clone())),
            None => Ok(Self { stored, grid }),
        }
    }
}

impl Profiles {
    pub fn new(layout: Arc<Layout>, settings: Settings) -> Self {
        Self { grid: Grid::new(&layout), stored: Stored { layout, settings, profiles: BTreeMap::new() } }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_vec(&(VERSION, &self.stored)).expect("every stored sequence has a known length")
    }

    pub fn from_bytes(bytes: &[u8], layout: &Layout) -> Result<Self, LoadError> {
        let stored: Stored = match postcard::take_from_bytes(bytes)? {
            (VERSION, rest) => postcard::from_bytes(rest)?,
            (version, _) => return Err(LoadError::Version(version)),
        };
        if *stored.layout == *layout { stored.try_into() } else { Err(LoadError::OtherLayout(stored.layout)) }
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.stored.layout
    }

    /// Sets [`Settings::false_alarm_budget`] for the devices enrolled from now on. The others keep their thresholds.
    pub fn set_false_alarm_budget(&mut self, budget: f32) {
        self.stored.settings.false_alarm_budget = budget;
    }

    pub fn devices(&self) -> Vec<DeviceId> {
        self.stored.profiles.keys().cloned().collect()
    }

    pub fn contains(&self, id: &DeviceId) -> bool {
        self.stored.profiles.contains_key(id)
    }

    pub fn remove(&mut self, id: &DeviceId) {
        self.stored.profiles.remove(id);
    }

    /// Adds or replaces the devices that `frames` claim, and returns warnings for the user.
    ///
    /// Each device's frames must be in time order. The profiles of other devices stay exactly as they are, and serve
    /// as background, so devices that are known together are best enrolled in one call.
    pub fn enroll(&mut self, frames: &[Frame]) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut candidates = self.candidates(frames, &mut warnings);
        let reference = self.pool(&candidates);
        let reference = reference.sum.scaled((reference.count.max(1) as f32).recip());
        let reference = reference.modes(&self.grid).precision(ALIGNMENT_FLOOR);
        candidates.values_mut().for_each(|candidate| candidate.align_with(&self.grid, &reference));

        let all = self.pool(&candidates);
        let (settings, budget) = (&self.stored.settings, self.stored.settings.budget());
        for (id, candidate) in &mut candidates {
            let mut others = Others { sum: all.sum.clone(), count: all.count - 1 };
            others.sum.add(&candidate.covariance, -1.0);
            let (profile, Findings { second_group, false_alarms }) = candidate.learn(&self.grid, &others, settings);
            if second_group > 0.0 {
                warnings.push(format!(
                    "'{id}' may hold two senders: {:.0}% of its frames form a group unlike the rest. Both are enrolled, \
                     which is right only if the device switches antennas or was moved",
                    100.0 * second_group
                ));
            }
            if false_alarms > budget {
                warnings.push(format!(
                    "'{id}' cannot meet the false-alarm budget of {:.1}%: its channel changed so much that {:.0}% of \
                     its later frames were refused. Enrol it for longer",
                    100.0 * budget,
                    100.0 * false_alarms
                ));
            }
            if profile.admits(&self.grid, &featureless(candidate.frames[0])) {
                warnings.push(format!(
                    "'{id}' cannot be told apart from any sender with a flat channel. Use more bandwidth or antennas"
                ));
            }
            self.stored.profiles.insert(id.clone(), profile);
        }
        warnings.extend(self.confusions(&candidates));
        warnings
    }

    fn can_judge(&self, frame: &Frame) -> bool {
        frame.layout == self.stored.layout && frame.is_usable()
    }

    fn candidates<'a>(&self, frames: &'a [Frame], warnings: &mut Vec<String>) -> BTreeMap<DeviceId, Candidate<'a>> {
        let mut by_device: BTreeMap<&DeviceId, Vec<&Frame>> = BTreeMap::new();
        for frame in frames.iter().filter(|frame| self.can_judge(frame)) {
            by_device.entry(&frame.id).or_default().push(frame);
        }
        by_device.retain(|id, frames| {
            if frames.len() < MIN_FRAMES {
                warnings.push(format!("'{id}' was not enrolled: it has fewer than {MIN_FRAMES} usable frames"));
            }
            frames.len() >= MIN_FRAMES
        });
        by_device.into_iter().map(|(id, frames)| (id.clone(), Candidate::new(&self.grid, &frames))).collect()
    }

    /// Every device that will be enrolled once the candidates are.
    fn pool(&self, candidates: &BTreeMap<DeviceId, Candidate>) -> Others {
        let kept = self.stored.profiles.iter().filter(|(id, _)| !candidates.contains_key(id));
        let mut pool = Others { sum: Hermitian::zero(self.grid.cells()), count: 0 };
        for covariance in kept.map(|(_, it)| &it.covariance).chain(candidates.values().map(|it| &it.covariance)) {
            pool.sum.add(covariance, 1.0);
            pool.count += 1;
        }
        pool
    }

    /// One warning for each pair where a quarter of one device's frames pass as the other's.
    fn confusions(&self, candidates: &BTreeMap<DeviceId, Candidate>) -> Vec<String> {
        let signatures: BTreeMap<_, _> =
            self.stored.profiles.iter().map(|(id, profile)| (id, profile.covariance.signature())).collect();
        let mut pairs = BTreeMap::new();
        for (id, candidate) in candidates {
            let own = &signatures[id];
            let distance = |other: &[Complex32]| own.iter().zip(other).map(|(a, b)| (a - b).norm_sqr()).sum::<f32>();
            let mut neighbours: Vec<_> = signatures
                .iter()
                .filter(|(other, _)| **other != id)
                .map(|(&other, it)| (distance(it), other))
                .collect();
            neighbours.sort_by(|a, b| a.0.total_cmp(&b.0));
            for &(_, other) in neighbours.iter().take(NEIGHBOURS) {
                let probes = spread(&candidate.frames, PROBES);
                let tried = probes.len();
                let passed = probes.filter(|frame| self.stored.profiles[other].admits(&self.grid, frame)).count();
                if 4 * passed >= tried {
                    let warning = format!(
                        "'{id}' and '{other}' cannot be told apart: {passed} of {tried} frames of the first pass as \
                         the second's"
                    );
                    pairs.entry((id.min(other), id.max(other))).or_insert(warning);
                }
            }
        }
        pairs.into_values().collect()
    }

    /// Judges the frame's claim, and follows the device's channel if it is accepted.
    /// An unusable frame, another layout, an unknown id or a layout of one value is [`Outcome::Unsure`](crate::Outcome).
    pub fn judge(&mut self, frame: &Frame) -> Decision {
        let judgeable = self.can_judge(frame) && frame.values.len() > 1;
        match self.stored.profiles.get_mut(&frame.id) {
            Some(profile) if judgeable => profile.judge(&self.grid, frame),
            _ => Decision::UNJUDGED,
        }
    }

    /// A new stream begins, after a gap of unknown length.
    pub fn restart(&mut self) {
        self.stored.profiles.values_mut().for_each(|profile| profile.stream = Default::default());
    }

    pub fn drift(&self, id: &DeviceId) -> Drift {
        Drift(self.stored.profiles.get(id).map_or(0.0, |profile| profile.drift))
    }

    /// The device's last accepted or enrolled frame, as received, or nothing for an unknown id.
    /// Of a frame over 2,048 values, every few are kept and repeated.
    pub fn expected(&self, id: &DeviceId) -> Vec<Complex32> {
        self.stored.profiles.get(id).map_or_else(Vec::new, |profile| profile.expected(&self.stored.layout))
    }
}

/// The frame of a sender with one path, equally strong at every antenna.
fn featureless(like: &Frame) -> Frame {
    Frame { values: vec![Complex32::ONE; like.values.len()], ..like.clone() }
}
