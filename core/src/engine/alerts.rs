//! Turns verdicts into alerts: one for each incident, however many frames it lasts.

use std::collections::{BTreeMap, VecDeque};

use tlpha_auth::Model;
use tlpha_csi::{
    DeviceId, Frame,
    protocol::{Alert, AlertKind, Judgement},
};
use tlpha_profile::{IncidentDetector, IncidentEvent};

use crate::live::response::response;

const ALERTS_KEPT: usize = 1000;

#[derive(Default)]
pub struct Alerts {
    /// Numbered from 1 without gaps, oldest first.
    log: VecDeque<Alert>,
    watches: BTreeMap<DeviceId, Watch>,
}

#[derive(Default)]
struct Watch {
    detector: IncidentDetector,
    /// The number of its latest spoofing alert.
    alert: u64,
    /// Drift is told once for each enrolment.
    drift_told: bool,
}

impl Alerts {
    pub fn newest_first(&self) -> impl Iterator<Item = &Alert> {
        self.log.iter().rev()
    }

    /// For every verdict under an enrolled id.
    pub fn observe(&mut self, frame: &Frame, judgement: &Judgement, model: &Model) {
        let next_number = self.next_number();
        let watch = self.watches.entry(frame.id.clone()).or_default();
        let event = watch.detector.observe(frame.time_s, !judgement.is_accepted());
        let started = matches!(event, Some(IncidentEvent::Started(_)));
        let drifted = judgement.is_accepted() && !watch.drift_told && model.has_drifted(frame);
        watch.drift_told |= drifted;
        if started {
            watch.alert = next_number;
        }
        let number = watch.alert;
        if started || drifted {
            let kind = if started { AlertKind::Spoofing } else { AlertKind::Drifted };
            self.raise(kind, std::slice::from_ref(frame), model);
        }
        self.update(number, event);
    }

    /// An alert about `frames`, which are over and done.
    pub fn raise(&mut self, kind: AlertKind, frames: &[Frame], model: &Model) {
        let (Some(first), Some(last)) = (frames.first(), frames.last()) else { return };
        self.log.push_back(Alert {
            number: self.next_number(),
            id: last.id.clone(),
            kind,
            start_s: first.time_s,
            end_s: last.time_s,
            open: false,
            frames: frames.len() as u64,
            expected: model.expected(last).as_ref().map(response).unwrap_or_default(),
            observed: response(last),
        });
        self.log.drain(..self.log.len().saturating_sub(ALERTS_KEPT));
    }

    /// The device is gone or learned anew, which ends its incident.
    pub fn forget(&mut self, id: &DeviceId) {
        if let Some(mut watch) = self.watches.remove(id) {
            self.update(watch.alert, watch.detector.finish());
        }
    }

    fn next_number(&self) -> u64 {
        self.log.back().map_or(1, |alert| alert.number + 1)
    }

    fn update(&mut self, number: u64, event: Option<IncidentEvent>) {
        let (incident, open) = match event {
            Some(IncidentEvent::Started(incident) | IncidentEvent::Continuing(incident)) => (incident, true),
            Some(IncidentEvent::Ended(incident)) => (incident, false),
            None => return,
        };
        if let Ok(position) = self.log.binary_search_by_key(&number, |alert| alert.number) {
            let alert = &mut self.log[position];
            (alert.start_s, alert.end_s, alert.frames) = (incident.start_s, incident.end_s, incident.suspect_frames);
            alert.open = open;
        }
    }
}
