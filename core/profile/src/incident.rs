//! Gathers the verdicts on one id into incidents, whichever method gave them.

/// Each suspect frame adds 1 to the evidence, and an incident starts at this much: Page's CUSUM test.
const ALARM: f32 = 6.0;
/// What each accepted frame takes away. Evidence grows once more than one frame in nine is suspect.
const RELIEF: f32 = 0.125;
/// An incident ends after this long without the evidence at the alarm level.
const QUIET_S: f64 = 5.0;
/// Drift is told after this long. Someone who walks the length of a link takes about half as long.
const LASTING_S: f64 = 15.0;
/// One frame answers for at most this long, so that a silence neither starts nor ends an incident of drift.
const MAX_FRAME_S: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Incident {
    /// The first of the suspect frames that led to the alarm.
    pub start_s: f64,
    /// The last suspect frame so far.
    pub end_s: f64,
    pub suspect_frames: u64,
}

impl Incident {
    /// Adds a frame to the run, or starts one with it.
    fn count(run: &mut Option<Self>, time_s: f64) -> Self {
        let run = run.get_or_insert(Self { start_s: time_s, end_s: time_s, suspect_frames: 0 });
        run.end_s = run.end_s.max(time_s);
        run.suspect_frames += 1;
        *run
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IncidentEvent {
    Started(Incident),
    Continuing(Incident),
    Ended(Incident),
}

/// One per device.
#[derive(Clone, Debug, Default)]
pub struct IncidentDetector {
    evidence: f32,
    /// The suspect frames since the evidence was last zero, or all those of the open incident.
    run: Option<Incident>,
    /// While an incident is open: when the evidence was last at the alarm level.
    alarmed_s: Option<f64>,
}

impl IncidentDetector {
    /// Give it [`Decision::suspect`](crate::Decision), or for another method, whether the frame was refused.
    pub fn observe(&mut self, time_s: f64, suspect: bool) -> Option<IncidentEvent> {
        if !suspect {
            self.evidence = (self.evidence - RELIEF).max(0.0);
            return match self.alarmed_s {
                _ if self.evidence > 0.0 => None,
                Some(_) => self.tick(time_s),
                None => self.finish(),
            };
        }
        self.evidence = (self.evidence + 1.0).min(ALARM);
        let run = Incident::count(&mut self.run, time_s);
        let was_open = self.alarmed_s.is_some();
        if self.evidence >= ALARM {
            self.alarmed_s = Some(time_s);
        }
        self.alarmed_s.map(|_| if was_open { IncidentEvent::Continuing(run) } else { IncidentEvent::Started(run) })
    }

    /// Lets time pass, so that an incident also ends when its id falls silent.
    pub fn tick(&mut self, time_s: f64) -> Option<IncidentEvent> {
        // After a backward step in time, the quiet is counted from the new clock.
        let alarmed_s = self.alarmed_s.as_mut()?;
        *alarmed_s = alarmed_s.min(time_s);
        if time_s - *alarmed_s < QUIET_S {
            return None;
        }
        // The evidence stays, so that a slow attacker cannot hide in the pauses.
        self.alarmed_s = None;
        self.run.take().map(IncidentEvent::Ended)
    }

    /// Ends the open incident, if any, at the end of a stream.
    pub fn finish(&mut self) -> Option<IncidentEvent> {
        let open = self.open();
        *self = Self::default();
        open.map(IncidentEvent::Ended)
    }

    /// Whether suspect frames have come that may yet start an incident.
    pub fn is_gathering(&self) -> bool {
        self.run.is_some() && self.alarmed_s.is_none()
    }

    pub fn open(&self) -> Option<Incident> {
        self.alarmed_s.and(self.run)
    }
}

/// Tells a profile that stays far from its enrolment from one that a passer-by disturbs. One per device.
///
/// Time spent far away is the evidence, and time spent near takes it away again. So a short return resets nothing.
#[derive(Clone, Debug, Default)]
pub struct DriftDetector {
    evidence_s: f64,
    last_s: Option<f64>,
    /// The far frames since the evidence was last zero.
    run: Option<Incident>,
    is_open: bool,
}

impl DriftDetector {
    /// After each accepted frame, give it [`Drift::is_far`](crate::Drift::is_far).
    pub fn observe(&mut self, time_s: f64, is_far: bool) -> Option<IncidentEvent> {
        let elapsed_s = self.last_s.replace(time_s).map_or(0.0, |last_s| (time_s - last_s).clamp(0.0, MAX_FRAME_S));
        if !is_far {
            self.evidence_s -= elapsed_s;
            return if self.evidence_s > 0.0 { None } else { self.finish() };
        }
        self.evidence_s = (self.evidence_s + elapsed_s).min(LASTING_S);
        let run = Incident::count(&mut self.run, time_s);
        if self.is_open {
            return Some(IncidentEvent::Continuing(run));
        }
        self.is_open = self.evidence_s >= LASTING_S;
        self.is_open.then_some(IncidentEvent::Started(run))
    }

    /// Ends the open incident, if any, at the end of a stream.
    pub fn finish(&mut self) -> Option<IncidentEvent> {
        let open = self.open();
        *self = Self::default();
        open.map(IncidentEvent::Ended)
    }

    pub fn open(&self) -> Option<Incident> {
        self.run.filter(|_| self.is_open)
    }
}
