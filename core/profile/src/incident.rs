//! Gathers the verdicts on one id into incidents, whichever method gave them.

/// Each suspect frame adds 1 to the evidence, and an incident starts at this much: Page's CUSUM test.
const ALARM: f32 = 6.0;
/// What each accepted frame takes away. Evidence grows once more than one frame in nine is suspect.
const RELIEF: f32 = 0.125;
/// An incident ends after this long without the evidence at the alarm level.
const QUIET_S: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Incident {
    /// The first of the suspect frames that led to the alarm.
    pub start_s: f64,
    /// The last suspect frame so far.
    pub end_s: f64,
    pub suspect_frames: u64,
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
        let run = self.run.get_or_insert(Incident { start_s: time_s, end_s: time_s, suspect_frames: 0 });
        run.end_s = run.end_s.max(time_s);
        run.suspect_frames += 1;
        let was_open = self.alarmed_s.is_some();
        if self.evidence >= ALARM {
            self.alarmed_s = Some(time_s);
        }
        self.alarmed_s.map(|_| if was_open { IncidentEvent::Continuing(*run) } else { IncidentEvent::Started(*run) })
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

    pub fn open(&self) -> Option<Incident> {
        self.alarmed_s.and(self.run)
    }
}
