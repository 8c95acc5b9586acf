//! From one device's genuine frames to its profile.

use tlpha_csi::Frame;

use crate::{
    Settings,
    gallery::{Balance, Template, groups},
    grid::{Grid, delayed},
    hermitian::Hermitian,
    model::{ALIGNMENT_FLOOR, Model, Others, Sample},
    profile::{BalanceLimits, Limits, MAX_CHAINS, Profile, anchor_count, thinned},
    quantile, spread,
    threshold::{STRANGER_SCORE, Trial, chance_score, margin, needs},
};

/// Of a longer enrolment, this many frames are used, evenly spread.
const MAX_FRAMES: usize = 400;
/// A group of frames unlike the rest is left out when it is a smaller share than this.
const STRAY_SHARE: f32 = 0.02;
/// A device is silent after this many of its usual intervals, and at least a second.
const SILENT_INTERVALS: f32 = 10.0;
/// Fast fading needs this many; a steady channel needs one.
const ALIGNMENT_ROUNDS: usize = 8;
/// The threshold lies no more than this above the median, so a very steady device keeps a tight one.
const MAX_ROOM: f32 = 3.75;
/// It lies this much above what the budget needs, unless that reaches the best score of strangers anywhere.
const MIN_ROOM: f32 = 0.2;
/// No budget raises it past this, where a frame is as like the background as the device.
const MAX_THRESHOLD: f32 = 0.0;
/// Where a chance match would be followed, the limit is lower by this, divided by the number of devices: the fewer
/// there are, the less the background says about strangers.
const DOUBT: f32 = 0.5;
/// A channel whose usual log step is below this lives on its adopted frames, and so would a stranger.
const FOLLOWED_STEP: f32 = -1.5;
/// How much larger than the usual log step an adopted one may be.
const STEP_ROOM: f32 = 1.5;
/// Unrelated frames come this near, so they could be adopted by chance.
const MAX_STEP: f32 = -0.5;
/// Where few paths are resolved they come nearer: to minus this, divided by the degrees of freedom.
const STEP_LUCK: f32 = 30.0;
/// How much larger than the usual log change between frames a jump is.
const JUMP_ROOM: f32 = 0.25;
/// A smaller change is no jump, however steady the device.
const MIN_JUMP: f32 = -2.0;
/// A usual change above this means that neighbouring frames are unrelated.
const FAST_FADING: f32 = -0.3;
/// A channel is flat when its second mode has less than this share of the power of the first.
const FLAT: f32 = 0.02;
/// In a flat channel, the antennas' pattern may differ by this many times the budget's quantile.
const BALANCE_ROOM: f32 = 4.0;
/// It may always differ by this much.
const MIN_BALANCE_LIMIT: f32 = 0.05;
/// A jump of that pattern is this many times its usual change between frames.
const BALANCE_JUMP: f32 = 3.0;

/// A device's enrolment frames, aligned with one another.
pub struct Candidate<'a> {
    pub frames: Vec<&'a Frame>,
    chains: Vec<u16>,
    samples: Vec<Sample>,
    silence_s: f64,
    is_noisy: bool,
    pub covariance: Hermitian,
}

/// What the user should hear of.
pub struct Findings {
    /// The share of the frames in the largest group that is unlike the main one, or 0.
    pub second_group: f32,
    /// The share of the later frames that a profile of the earlier ones refused.
    pub false_alarms: f32,
}

impl<'a> Candidate<'a> {
    pub fn new(grid: &Grid, frames: &[&'a Frame]) -> Self {
        let intervals = frames.windows(2).map(|pair| (pair[1].time_s - pair[0].time_s) as f32);
        let silence_s = f64::from((SILENT_INTERVALS * quantile(intervals, 0.9)).max(1.0));
        let frames: Vec<&Frame> = spread(frames, MAX_FRAMES).copied().collect();
        let chains = live_chains(&frames);
        let mut samples: Vec<Sample> = frames.iter().map(|frame| Sample::new(grid, frame, &chains)).collect();
        for _ in 0..ALIGNMENT_ROUNDS {
            let aligner = Sample::covariance(grid, &samples).modes(grid).precision(ALIGNMENT_FLOOR);
            samples.iter_mut().flat_map(|it| &mut it.shapes).for_each(|shape| *shape = aligner.align(grid, shape));
        }
        let covariance = Sample::covariance(grid, &samples);
        Self { is_noisy: Model::is_noisy(grid, &covariance), covariance, frames, chains, samples, silence_s }
    }

    /// Moves the device to the delay of all the others, so that their covariances can be added.
    pub fn align_with(&mut self, grid: &Grid, reference: &Hermitian) {
        let slope = reference.common_slope(grid, &self.covariance);
        self.covariance = self.covariance.delayed(slope);
        self.samples.iter_mut().flat_map(|it| &mut it.shapes).for_each(|shape| *shape = delayed(shape, slope));
    }

    pub fn learn(&mut self, grid: &Grid, others: &Others, settings: &Settings) -> (Profile, Findings) {
        let mut model = Model::new(grid, &self.samples, self.is_noisy, others);
        let mut templates = templates_of(&model, grid, &self.samples);
        let count = templates.len();
        let (main, strays): (Vec<_>, Vec<_>) =
            groups(&templates).into_iter().partition(|group| group.len() as f32 >= STRAY_SHARE * count as f32);
        let mut strays = strays.concat();
        // Where many frames are unlike any other, that is how the channel behaves.
        if (1..=count / 10).contains(&strays.len()) {
            strays.sort_unstable();
            for &stray in strays.iter().rev() {
                self.frames.remove(stray);
                self.samples.remove(stray);
            }
            model = Model::new(grid, &self.samples, self.is_noisy, others);
            templates = templates_of(&model, grid, &self.samples);
        }
        let second_group = main.get(1).filter(|group| group.len() > 2).map_or(0, Vec::len) as f32 / count as f32;
        let (limits, false_alarms) = self.calibrate(grid, others, settings);
        let profile = Profile {
            chains: self.chains.clone(),
            covariance: Sample::covariance(grid, &self.samples),
            model,
            limits,
            anchors: spread(&templates, anchor_count(self.chains.len())).cloned().collect(),
            adopted: Vec::new(),
            drift: 0.0,
            drawn: thinned(self.frames[self.frames.len() - 1]),
            stream: Default::default(),
        };
        (profile, Findings { second_group, false_alarms })
    }

    /// Scores the later half of the frames under a profile of the earlier half.
    fn calibrate(&self, grid: &Grid, others: &Others, settings: &Settings) -> (Limits, f32) {
        let (half, budget) = (self.samples.len() / 2, settings.budget());
        let model = Model::new(grid, &self.samples[..half], self.is_noisy, others);
        let templates = templates_of(&model, grid, &self.samples);
        let anchors: Vec<Template> = spread(&templates[..half], anchor_count(self.chains.len())).cloned().collect();
        let later = || half..templates.len();
        // Each chain spends one mode on its unknown gain and phase.
        let freedom = self.chains.len() as f32 * f32::from(model.resolved.max(2) - 1);
        let trial = |at: usize| Trial {
            template: &templates[at],
            strangeness: model.strangeness(grid, &self.samples[at]),
            to_anchor: templates[at].nearest(&anchors).1,
        };
        let trials: Vec<Trial> = later().map(trial).collect();
        // The last two frames are left out, since frames often come in bursts with nearly the same channel.
        let steps = later().map(|at| templates[at].nearest(&templates[..at.saturating_sub(2).max(half)]).1);
        let steps: Vec<f32> = steps.collect();
        let is_followed = quantile(steps.iter().copied(), 0.5) <= FOLLOWED_STEP;
        let step = (quantile(steps.into_iter(), 0.9) + STEP_ROOM).min(MAX_STEP.min(-STEP_LUCK / freedom));

        let changes = templates[half - 1..].windows(2).map(|pair| pair[0].distance(&pair[1]).ln());
        let usual_change = quantile(changes, 0.95);
        // Where even the usual change is large, a jump cannot be seen.
        let jump = (usual_change <= FAST_FADING).then(|| (usual_change + JUMP_ROOM).max(MIN_JUMP));

        let needs = needs(&trials, step);
        let usual = quantile(trials.iter().map(|it| it.strangeness + it.to_anchor), 0.5);
        let strangers = chance_score(freedom) + margin(grid, &model, &anchors, &self.covariance, others, settings.seed);
        let within_budget = quantile(needs.iter().copied(), 1.0 - budget);
        // In fast fading the enrolment has shown all the change there is.
        let room = if jump.is_some() { MIN_ROOM } else { 0.0 };
        let doubt = if is_followed { DOUBT / (others.count + 1) as f32 } else { 0.0 };
        let lowest = (within_budget + room).min(STRANGER_SCORE).max(within_budget);
        let threshold = strangers.min(usual + MAX_ROOM).max(lowest).min(MAX_THRESHOLD - doubt);

        let balance_limit = |kind| {
            let distances = later().map(|at| templates[at].nearest_balance(&anchors, kind));
            let changes = later().map(|at| templates[at].balance_distance(&templates[at - 1], kind));
            let limit = (BALANCE_ROOM * quantile(distances, 1.0 - budget)).max(MIN_BALANCE_LIMIT);
            BalanceLimits { kind, limit, jump: (BALANCE_JUMP * quantile(changes, 0.95)).max(MIN_BALANCE_LIMIT) }
        };
        let balance = (self.chains.len() > 1 && self.is_flat(grid))
            .then(|| [Balance::LevelsAndPhases, Balance::Levels].map(balance_limit))
            .and_then(|choices| choices.into_iter().find(|it| it.limit < 0.5));

        let refused = needs.iter().filter(|&&need| need > threshold).count();
        let limits =
            Limits { usual: usual.min(threshold - 0.05), threshold, step, jump, balance, silence_s: self.silence_s };
        (limits, refused as f32 / needs.len() as f32)
    }

    /// Whether every antenna hears the same shape, as when the bandwidth is too narrow to resolve the room's paths.
    fn is_flat(&self, grid: &Grid) -> bool {
        let modes = self.covariance.modes(grid).0;
        modes.get(1).is_none_or(|second| second.power < FLAT * modes[0].power)
    }
}

fn templates_of(model: &Model, grid: &Grid, samples: &[Sample]) -> Vec<Template> {
    samples.iter().map(|sample| model.template(grid, sample)).collect()
}

/// Chains that are dead in most frames are left out.
fn live_chains(frames: &[&Frame]) -> Vec<u16> {
    let mut counts = vec![0; frames[0].layout.chains()];
    for frame in frames {
        for (count, chain) in counts.iter_mut().zip(frame.chains()) {
            *count += usize::from(chain.iter().any(|value| value.re != 0.0 || value.im != 0.0));
        }
    }
    let most = counts.iter().copied().max().unwrap_or(0);
    let live: Vec<u16> = (0..).zip(counts).filter(|&(_, count)| 2 * count > most).map(|(chain, _)| chain).collect();
    spread(&live, MAX_CHAINS).copied().collect()
}
