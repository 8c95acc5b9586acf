//! From one device's genuine frames to its profile.

use tlpha_csi::Frame;

use crate::{
    gallery::{Balance, Template, groups},
    grid::{Grid, delayed},
    hermitian::Hermitian,
    model::{ALIGNMENT_FLOOR, Model, Others, Sample},
    profile::{Limits, MAX_CHAINS, Profile, anchor_count, thinned},
    quantile, spread, tune,
};

/// Of a longer enrolment, this many frames are used, evenly spread.
const MAX_FRAMES: usize = 400;
/// A group of frames unlike the rest is left out when it is a smaller share than this.
const STRAY_SHARE: f32 = 0.02;
/// A device is silent after this many of its usual intervals, and at least a second.
const SILENT_INTERVALS: f32 = 10.0;

/// A device's enrolment frames, aligned with one another.
pub struct Candidate<'a> {
    pub frames: Vec<&'a Frame>,
    chains: Vec<u16>,
    samples: Vec<Sample>,
    silence_s: f64,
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
        if tune!("peak", 0.0) > 0.0 {
            let aligner = Hermitian::from_fn(grid.cells(), |_, _| -tlpha_csi::Complex32::ONE);
            samples.iter_mut().flat_map(|it| &mut it.shapes).for_each(|shape| *shape = aligner.align(grid, shape));
        }
        for _ in 0..tune!("it", 3.0) as usize {
            let aligner = Sample::covariance(grid, &samples).modes(grid).precision(ALIGNMENT_FLOOR);
            samples.iter_mut().flat_map(|it| &mut it.shapes).for_each(|shape| *shape = aligner.align(grid, shape));
        }
        Self { covariance: Sample::covariance(grid, &samples), frames, chains, samples, silence_s }
    }

    /// Moves the device to the delay of all the others, so that their covariances can be added.
    pub fn align_with(&mut self, grid: &Grid, reference: &Hermitian) {
        let slope = reference.common_slope(grid, &self.covariance);
        self.covariance = self.covariance.delayed(slope);
        self.samples.iter_mut().flat_map(|it| &mut it.shapes).for_each(|shape| *shape = delayed(shape, slope));
    }

    pub fn learn(&mut self, grid: &Grid, others: &Others, false_alarm_budget: f32) -> (Profile, Findings) {
        let mut model = Model::new(grid, &self.samples, others);
        let mut templates = templates_of(&model, grid, &self.samples);
        let count = templates.len();
        let (main, strays): (Vec<_>, Vec<_>) =
            groups(&templates).into_iter().partition(|group| group.len() as f32 >= tune!("stray", STRAY_SHARE) * count as f32);
        let mut strays = strays.concat();
        // Where many frames are unlike any other, that is how the channel behaves.
        if (1..=count / 10).contains(&strays.len()) {
            strays.sort_unstable();
            for &stray in strays.iter().rev() {
                self.frames.remove(stray);
                self.samples.remove(stray);
            }
            model = Model::new(grid, &self.samples, others);
            templates = templates_of(&model, grid, &self.samples);
        }
        let second_group = main.get(1).filter(|group| group.len() > 2).map_or(0, Vec::len) as f32 / count as f32;
        let (limits, false_alarms) = self.calibrate(grid, others, false_alarm_budget);
        let profile = Profile {
            chains: self.chains.clone(),
            covariance: Sample::covariance(grid, &self.samples),
            model,
            limits,
            anchors: spread(&templates, anchor_count(self.chains.len())).cloned().collect(),
            adopted: Vec::new(),
            drift: 0.0,
            drawn: thinned(self.frames[self.frames.len() - 1]),
            last_accepted_s: None,
            last_heard_s: None,
        };
        (profile, Findings { second_group, false_alarms })
    }

    /// Scores the later half of the frames under a profile of the earlier half.
    fn calibrate(&self, grid: &Grid, others: &Others, budget: f32) -> (Limits, f32) {
        let half = self.samples.len() / 2;
        let model = Model::new(grid, &self.samples[..half], others);
        let templates = templates_of(&model, grid, &self.samples);
        let anchors: Vec<Template> = spread(&templates[..half], anchor_count(self.chains.len())).cloned().collect();
        let later = || half..templates.len();
        let score = |at: usize| model.strangeness(grid, &self.samples[at]) + templates[at].nearest(&anchors).1;
        let scores: Vec<f32> = later().map(score).collect();
        let [usual, within_budget] = [0.5, 1.0 - budget].map(|share| quantile(scores.iter().copied(), share));
        let roomy = within_budget + tune!("lam", 0.7) * (tune!("T0", -0.4) - within_budget);
        let threshold = roomy.min(usual + tune!("M", 3.25)).max(within_budget).min(tune!("ceil", 0.15));
        // The last two frames are left out, since frames often come in bursts with nearly the same channel.
        let steps = later().map(|at| templates[at].nearest(&templates[..at.saturating_sub(2).max(half)]).1);
        let step = (quantile(steps, 0.9) + tune!("a1", 1.1)).min(tune!("acm", -0.5));

        let balance_limit = |balance| {
            let distances = later().map(|at| templates[at].nearest_balance(&anchors, balance));
            (balance, (tune!("bk", 4.0) * quantile(distances, 1.0 - budget)).max(tune!("bf", 0.05)))
        };
        let balance = (self.chains.len() > 1 && self.is_flat(grid))
            .then(|| [Balance::LevelsAndPhases, Balance::Levels].map(balance_limit))
            .and_then(|choices| choices.into_iter().find(|&(_, limit)| limit < 0.5));

        let refused = scores.iter().filter(|&&score| score > threshold).count();
        let limits = Limits { usual: usual.min(threshold - 0.05), threshold, step, balance, silence_s: self.silence_s };
        (limits, refused as f32 / scores.len() as f32)
    }

    /// Whether every antenna hears the same shape, as when the bandwidth is too narrow to resolve the room's paths.
    fn is_flat(&self, grid: &Grid) -> bool {
        let modes = self.covariance.modes(grid).0;
        modes.get(1).is_none_or(|second| second.power < tune!("flat", 0.02) * modes[0].power)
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
