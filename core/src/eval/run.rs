//! One run: frames, learning and the test, for one seed of one case or of several that share an offline model.

use std::collections::BTreeMap;

use tlpha_auth::{Learning, Model};
use tlpha_csi::{
    DeviceId, Frame,
    protocol::{Fit, Judgement, Reason, Settings, check_range},
};

use super::{
    Captures, EvalError, Experiment, Finding, Judged, Measure, Scores,
    data::{Cast, Device, Probe},
    features,
    results::{Confused, News, Point},
    staging,
    trial::{SpooferKind, Start, Transfer, Trial},
};

/// Rates over time take between half this many bins and this many.
const TIME_BINS: f64 = 40.0;
/// The ROC is read at these false positive rates, so that seeds can be averaged.
const ROC_PERCENT: [f64; 19] =
    [0., 0.1, 0.2, 0.5, 1., 2., 3., 5., 7., 10., 15., 20., 30., 40., 50., 60., 70., 85., 100.];
/// The share of a stage's progress that is learning. The rest is its test.
const LEARNING_SHARE: f32 = 0.9;

impl Experiment {
    /// Does one of the outline's runs. `clock` gives seconds, and touches nothing but the two measured times.
    pub fn run(
        &self,
        run: u32,
        captures: &Captures,
        clock: &dyn Fn() -> f64,
        report: &mut dyn FnMut(Finding),
    ) -> Result<(), EvalError> {
        let (seed, cases) = self.run_plan(run);
        let trials: Vec<(usize, Trial)> =
            cases.iter().map(|&case| (case, self.cases[case].trial.seeded(seed))).collect();
        let stages = cases.len() + usize::from(trials.iter().any(|(_, trial)| migrates(trial)));
        let mut runner = Runner { experiment: self, clock, report, run, case: cases[0], stage: 0, stages };
        runner.all(&trials, captures).map_err(|cause| {
            let case = self.describe(&self.cases[runner.case].steps, |_| true).join(", ");
            if case.is_empty() { cause } else { EvalError::InCase { case, cause: Box::new(cause) } }
        })?;
        runner.tell(News::Finished);
        Ok(())
    }
}

fn migrates(trial: &Trial) -> bool {
    trial.transfer.as_ref().is_some_and(|transfer| transfer.start != Start::Scratch)
}

struct Runner<'a> {
    experiment: &'a Experiment,
    clock: &'a dyn Fn() -> f64,
    report: &'a mut dyn FnMut(Finding),
    run: u32,
    case: usize,
    /// Each model that is learned is a stage.
    stage: usize,
    stages: usize,
}

impl Runner<'_> {
    fn all(&mut self, trials: &[(usize, Trial)], captures: &Captures) -> Result<(), EvalError> {
        let first = &trials[0].1;
        if let Some(attack) = &first.attack {
            let (lesson, probes) = staging::attacked(first, attack)?;
            return self.case(Model::new(first.settings), lesson, &probes);
        }
        let captured = !self.experiment.captures()[0].is_empty();
        let most_tested = if captured { usize::MAX } else { first.frames.test as usize };
        let devices = if captured {
            // A network can be tested between epochs only in the layout that it is learning.
            let (one_layout, mut notes) = (self.experiment.follows(Measure::Epoch, |_| true), Vec::new());
            let devices = captures.split(first, one_layout, &mut notes);
            notes.into_iter().for_each(|note| self.tell(News::Note(note)));
            devices
        } else {
            let online_frames = trials.iter().map(|(_, trial)| trial.online_frames()).max().unwrap_or(0);
            staging::devices(first, online_frames + most_tested)?
        };
        let cast = Cast::new(&devices, &first.spoofers)?;
        if captured && first.spoofers.kind != SpooferKind::None {
            let names: Vec<&str> = cast.spoofers.iter().map(|device| device.id.as_str()).collect();
            let names = if names.is_empty() { "none, as there is only one device".into() } else { names.join(", ") };
            self.tell(News::Note(format!("spoofers: {names}")));
            let alone = cast.out_of_reach().join(", ");
            if !alone.is_empty() && !cast.spoofers.is_empty() {
                self.tell(News::Note(format!("not spoofed in a layout that no spoofer has: {alone}")));
            }
        }
        let mut offline_model = None;
        for (case, trial) in trials {
            self.case = *case;
            match &trial.transfer {
                Some(transfer) => self.online(trial, transfer, &cast, most_tested, &mut offline_model)?,
                None => {
                    let probes = cast.probes(&cast.enrolled, 0, most_tested)?;
                    self.case(Model::new(trial.settings), early_frames(&cast.enrolled), &probes)?;
                }
            }
        }
        Ok(())
    }

    /// Algorithm 3. `offline_model` is learned when first needed.
    fn online(
        &mut self,
        trial: &Trial,
        transfer: &Transfer,
        cast: &Cast,
        most_tested: usize,
        offline_model: &mut Option<Vec<u8>>,
    ) -> Result<(), EvalError> {
        let all = cast.enrolled.len();
        let count = |name, chosen: Option<u32>| {
            let count = chosen.unwrap_or(all as u32);
            check_range(name, count, 1.0, all as f64).map(|()| count as usize)
        };
        let offline = &cast.enrolled[..count("transfer.offline_devices", transfer.offline_devices)?];
        let online = &cast.enrolled[all - count("transfer.online_devices", transfer.online_devices)?..];
        let probes = cast.probes(online, trial.online_frames(), most_tested)?;
        let lesson = online.iter().flat_map(|device| device.late.iter().take(trial.online_frames())).cloned().collect();
        if transfer.start == Start::Scratch {
            let epochs = transfer.epochs.or(trial.settings.epochs);
            return self.case(Model::new(Settings { epochs, ..trial.settings }), lesson, &probes);
        }
        let bytes = match offline_model {
            Some(bytes) => bytes,
            None => {
                let (model, _) = self.learn(Model::new(trial.settings), early_frames(offline), None)?;
                self.stage += 1;
                offline_model.insert(model.to_bytes())
            }
        };
        let model = Model::from_bytes(bytes)?;
        if transfer.start == Start::Unchanged {
            self.test(model, &probes);
            return Ok(());
        }
        let (frozen_layers, fine_tuning_epochs) = (transfer.frozen_layers, transfer.epochs);
        let mut model = model.with_settings(Settings { frozen_layers, fine_tuning_epochs, ..trial.settings })?;
        let leavers = offline.iter().filter(|device| online.iter().all(|stays| stays.id != device.id));
        leavers.for_each(|device| model.remove(&device.id));
        self.case(model, lesson, &probes)
    }

    fn case(&mut self, model: Model, lesson: Vec<Frame>, probes: &[Probe]) -> Result<(), EvalError> {
        let Experiment { charts, table, confusion, .. } = self.experiment;
        if charts.iter().any(|chart| chart.y.is_feature()) {
            features::points(&lesson, probes, model.settings()).into_iter().for_each(|point| self.point(point));
        }
        if *confusion || !table.is_empty() || charts.iter().any(|chart| !chart.y.is_feature()) {
            let (model, seconds) = self.learn(model, lesson, Some(probes))?;
            self.point(Point::total(Measure::TrainingTime, seconds));
            self.test(model, probes);
        }
        Ok(())
    }

    /// Also gives the seconds that learning took, without the tests between epochs.
    fn learn(&mut self, model: Model, lesson: Vec<Frame>, probes: Option<&[Probe]>) -> Result<(Model, f64), EvalError> {
        let mut start_s = (self.clock)();
        let mut learning = Learning::new(model, lesson)?;
        while let Some(progress) = learning.step()? {
            let paused_s = (self.clock)();
            self.progress(progress.done * LEARNING_SHARE);

            let ended = |fit: &Fit| fit.epoch.fract() == 0.0;
            if let (Some(fit), Some(probes)) = (progress.fit.filter(ended), probes) {
                self.end_epoch(&learning, fit, probes);
            }
            start_s += (self.clock)() - paused_s;
        }
        let (model, warnings) = learning.finish()?;
        let seconds = (self.clock)() - start_s;
        let method = model.settings().method;
        warnings.into_iter().for_each(|warning| self.tell(News::Note(format!("{method}: {warning}"))));
        Ok((model, seconds))
    }

    fn end_epoch(&mut self, learning: &Learning, fit: Fit, probes: &[Probe]) {
        let epoch = fit.epoch.round() as u32;
        self.point(Point::along(Measure::Loss, fit.loss.into(), Measure::Epoch, epoch.into()));
        let due = epoch == 1 || epoch.is_multiple_of(self.experiment.test_every_epochs);
        if due
            && self.experiment.follows(Measure::Epoch, |measure| measure != Measure::Loss)
            && let Some(mut network) = learning.preview()
        {
            let judged: Vec<Judged> = probes.iter().map(|probe| judged(probe, &network.judge(&probe.frame))).collect();
            self.rates(&judged, Measure::Epoch, epoch.into());
        }
    }

    fn test(&mut self, mut model: Model, probes: &[Probe]) {
        let (mut judgements, mut seconds) = (Vec::with_capacity(probes.len()), 0.0);
        for batch in probes.chunks(256) {
            let start_s = (self.clock)();
            judgements.extend(batch.iter().map(|probe| model.judge(&probe.frame)));
            seconds += (self.clock)() - start_s;
            self.progress(LEARNING_SHARE + (1.0 - LEARNING_SHARE) * judgements.len() as f32 / probes.len() as f32);
        }
        self.stage += 1;
        self.point(Point::total(Measure::TimePerFrame, 1e6 * seconds / probes.len() as f64));

        let judged: Vec<Judged> = probes.iter().zip(&judgements).map(|(probe, said)| judged(probe, said)).collect();
        let scores = Scores::new(&judged);
        for measure in Measure::totals() {
            if let Some(value) = scores.value(measure) {
                self.point(Point { interval: scores.interval(measure), ..Point::total(measure, value) });
            }
        }
        for (rate, value) in ROC_PERCENT.into_iter().zip(scores.roc(&ROC_PERCENT).unwrap_or_default()) {
            self.point(Point::along(Measure::TruePositiveRate, value, Measure::FalsePositiveRate, rate));
        }
        if self.experiment.follows(Measure::Time, |measure| !measure.is_feature()) {
            by_time(probes, &judged).iter().for_each(|(time_s, frames)| self.rates(frames, Measure::Time, *time_s));
        }
        if self.experiment.confusion {
            self.tell(News::Confusion(confusion(probes, &judgements)));
        }
    }

    fn rates(&mut self, frames: &[Judged], axis: Measure, at: f64) {
        let scores = Scores::new(frames);
        for measure in Measure::RATES {
            scores.value(measure).into_iter().for_each(|value| self.point(Point::along(measure, value, axis, at)));
        }
    }

    /// Totals are always kept, and so is the loss, which shows whether training converged. The rest need a chart.
    fn point(&mut self, point: Point) {
        let wanted =
            |(axis, at): (Measure, f64)| at.is_finite() && self.experiment.follows(axis, |it| it == point.measure);
        if point.value.is_finite() && (point.measure == Measure::Loss || point.along.is_none_or(wanted)) {
            self.tell(News::Point(point));
        }
    }

    fn progress(&mut self, of_stage: f32) {
        self.tell(News::Progress((self.stage as f32 + of_stage) / self.stages as f32));
    }

    fn tell(&mut self, news: News) {
        (self.report)(Finding { run: self.run, case: self.case as u32, news });
    }
}

fn early_frames(devices: &[&Device]) -> Vec<Frame> {
    devices.iter().flat_map(|device| device.early.iter().cloned()).collect()
}

fn judged(probe: &Probe, judgement: &Judgement) -> Judged {
    Judged { spoofed: probe.is_spoofed(), refused: !judgement.is_accepted(), score: judgement.score }
}

/// Each bin's centre and frames. A bin lasts a power of two of seconds, so that seeds share their bins.
fn by_time(probes: &[Probe], judged: &[Judged]) -> Vec<(f64, Vec<Judged>)> {
    let timed = || probes.iter().map(|probe| probe.time_s).zip(judged).filter(|(time_s, _)| time_s.is_finite());
    let (first_s, last_s) = timed().fold((0.0, 0.0), |span, (time_s, _)| (time_s.min(span.0), time_s.max(span.1)));
    let bin_s = ((last_s - first_s).max(1e-3) / TIME_BINS).log2().ceil().exp2();
    let mut bins: BTreeMap<i64, Vec<Judged>> = BTreeMap::new();
    timed().for_each(|(time_s, &frame)| bins.entry((time_s / bin_s).floor() as i64).or_default().push(frame));
    bins.into_iter().map(|(bin, frames)| ((bin as f64 + 0.5) * bin_s, frames)).collect()
}

/// An accepted frame is taken for the device that it claims, and a refused one for whom a classifier names.
fn confusion(probes: &[Probe], judgements: &[Judgement]) -> Vec<Confused> {
    let mut counts: BTreeMap<(&DeviceId, Option<&DeviceId>), u64> = BTreeMap::new();
    for (probe, judgement) in probes.iter().zip(judgements) {
        let taken_for = match &judgement.reason {
            Reason::LooksLike(other) => Some(other),
            _ => judgement.is_accepted().then_some(&probe.frame.id),
        };
        *counts.entry((&probe.sender, taken_for)).or_default() += 1;
    }
    let cells = counts.into_iter();
    cells
        .map(|((sender, other), frames)| Confused { sender: sender.clone(), taken_for: other.cloned(), frames })
        .collect()
}
