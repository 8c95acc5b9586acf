//! Turns verdicts into alerts: one for each incident, however many frames it lasts.

use std::collections::{BTreeMap, VecDeque};

use tlpha_auth::Model;
use tlpha_csi::{
    DeviceId, Frame,
    protocol::{Alert, AlertKind, Judgement, Review},
};
use tlpha_profile::{DriftDetector, IncidentDetector, IncidentEvent};

use crate::live::response::response;

/// Beyond the open ones.
pub const ALERTS_KEPT: usize = 1000;
/// Long enough that a slow sender stays in one incident.
const ENDING_SILENCE_S: f64 = 600.0;

#[derive(Default)]
pub struct Alerts {
    log: Log,
    watches: BTreeMap<DeviceId, Watch>,
}

#[derive(Default)]
struct Log {
    /// Oldest first.
    alerts: VecDeque<Alert>,
    /// Each alert as it was when it started, ended or was reviewed.
    news: Vec<Alert>,
    clock_unix_s: f64,
}

#[derive(Default)]
struct Watch {
    detector: IncidentDetector,
    /// The number of its latest spoofing alert.
    alert: u64,
    /// The highest-scoring frame of the evidence so far. The victim's own frames jump too, when they follow a spoofer's.
    worst: Option<(f32, Frame)>,
    drift: DriftDetector,
    /// The number of its latest drift alert.
    drift_alert: u64,
    /// The source's time of its last frame.
    clock_s: f64,
    /// The real time since then.
    silent_s: f64,
}

impl Watch {
    fn is_open(&self) -> bool {
        self.detector.open().is_some() || self.drift.open().is_some()
    }

    fn finish(&mut self, log: &mut Log) {
        log.update(self.alert, self.detector.finish());
        log.update(self.drift_alert, self.drift.finish());
    }
}

impl Alerts {
    /// Goes on from the alerts of an earlier run. That run's end has ended the open ones.
    pub fn resume(mut past: Vec<Alert>) -> Self {
        past.sort_by_key(|alert| alert.number);
        let mut news = Vec::new();
        for alert in past.iter_mut().filter(|alert| alert.open) {
            alert.open = false;
            news.push(alert.clone());
        }
        Self { log: Log { alerts: past.into(), news, clock_unix_s: 0.0 }, watches: BTreeMap::new() }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &Alert> {
        self.log.alerts.iter().rev()
    }

    pub fn take_news(&mut self) -> Vec<Alert> {
        std::mem::take(&mut self.log.news)
    }

    /// Returns the time since the last call.
    pub fn set_clock(&mut self, unix_s: f64) -> f64 {
        let elapsed_s = (unix_s - std::mem::replace(&mut self.log.clock_unix_s, unix_s)).max(0.0);
        for watch in self.watches.values_mut().filter(|watch| watch.is_open()) {
            watch.silent_s += elapsed_s;
            if watch.silent_s > ENDING_SILENCE_S {
                watch.finish(&mut self.log);
            }
        }
        elapsed_s
    }

    /// For every verdict under an enrolled id.
    pub fn observe(&mut self, frame: &Frame, judgement: &Judgement, model: &Model) {
        let watch = self.watches.entry(frame.id.clone()).or_default();
        watch.silent_s = 0.0;
        if frame.time_s.is_finite() {
            watch.clock_s = frame.time_s;
        }
        let event = watch.detector.observe(watch.clock_s, judgement.suspect);
        let worse = watch.worst.as_ref().filter(|(score, _)| *score >= judgement.score).map(|(_, frame)| frame);
        if let Some(IncidentEvent::Started(_)) = event {
            watch.alert = self.log.add(AlertKind::Spoofing, worse.unwrap_or(frame), watch.clock_s, model).number;
        }
        if !watch.detector.is_gathering() {
            watch.worst = None;
        } else if judgement.suspect && worse.is_none() {
            watch.worst = Some((judgement.score, frame.clone()));
        }
        self.log.update(watch.alert, event);
        if judgement.is_accepted() {
            let event = watch.drift.observe(watch.clock_s, model.has_drifted(frame));
            if let Some(IncidentEvent::Started(_)) = event {
                watch.drift_alert = self.log.add(AlertKind::Drifted, frame, watch.clock_s, model).number;
            }
            self.log.update(watch.drift_alert, event);
        }
    }

    /// An alert about `frames`, which are over and done.
    pub fn raise(&mut self, kind: AlertKind, frames: &[Frame], model: &Model) {
        let (Some(first), Some(last)) = (frames.first(), frames.last()) else { return };
        let end_s = self.watches.get(&last.id).map_or(0.0, |watch| watch.clock_s);
        let alert = self.log.add(kind, last, end_s, model);
        (alert.start_s, alert.frames) =
            (if first.time_s.is_finite() { first.time_s } else { end_s }, frames.len() as u64);
        let alert = alert.clone();
        self.log.news.push(alert);
    }

    /// Returns whether there is such an alert.
    pub fn review(&mut self, number: u64, review: Review) -> bool {
        let Some(alert) = self.log.find(number) else { return false };
        alert.review = Some(review);
        let alert = alert.clone();
        self.log.news.push(alert);
        true
    }

    /// The device is gone or learned anew, which ends its incidents.
    pub fn forget(&mut self, id: &DeviceId) {
        if let Some(mut watch) = self.watches.remove(id) {
            watch.finish(&mut self.log);
        }
    }
}

impl Log {
    fn add(&mut self, kind: AlertKind, frame: &Frame, time_s: f64, model: &Model) -> &mut Alert {
        let number = self.alerts.back().map_or(1, |alert| alert.number + 1);
        if self.alerts.len() >= ALERTS_KEPT
            && let Some(oldest) = self.alerts.iter().position(|alert| !alert.open)
        {
            self.alerts.remove(oldest);
        }
        self.alerts.push_back_mut(Alert {
            number,
            id: frame.id.clone(),
            kind,
            raised_unix_s: self.clock_unix_s,
            start_s: time_s,
            end_s: time_s,
            open: false,
            frames: 1,
            review: None,
            expected: model.expected(frame).as_ref().map(response).unwrap_or_default(),
            observed: response(frame),
        })
    }

    fn find(&mut self, number: u64) -> Option<&mut Alert> {
        let position = self.alerts.binary_search_by_key(&number, |alert| alert.number).ok()?;
        self.alerts.get_mut(position)
    }

    fn update(&mut self, number: u64, event: Option<IncidentEvent>) {
        let (incident, open) = match event {
            Some(IncidentEvent::Started(incident) | IncidentEvent::Continuing(incident)) => (incident, true),
            Some(IncidentEvent::Ended(incident)) => (incident, false),
            None => return,
        };
        let Some(alert) = self.find(number) else { return };
        (alert.start_s, alert.end_s, alert.frames) = (incident.start_s, incident.end_s, incident.suspect_frames);
        if std::mem::replace(&mut alert.open, open) != open {
            let alert = alert.clone();
            self.news.push(alert);
        }
    }
}
