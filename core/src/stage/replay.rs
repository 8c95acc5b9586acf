//! Plays captures side by side, each from its first frame, without holding them in memory.

use std::collections::{BTreeMap, BTreeSet};

use tlpha_csi::{
    ASSUMED_FRAME_RATE_HZ, DeviceId, Frame,
    protocol::{Arrival, Attack, AttackKind, Staging},
};
use tlpha_formats::{Capture, FormatError};

use super::StageError;

/// The ids offered as attackers. A capture of passers-by can hold any number.
const MOST_DEVICES_LISTED: usize = 256;

/// Sends a whole file under somebody else's id.
pub struct Injection {
    pub victim: DeviceId,
    pub after_s: f64,
}

type Opener = Box<dyn FnMut() -> Result<Capture, FormatError> + Send>;

/// One file.
pub struct Track {
    name: String,
    open: Opener,
    injection: Option<Injection>,
    capture: Option<Capture>,
    /// Its time is the replay's.
    next: Option<Frame>,
    /// The file's own time of that frame.
    recorded_s: f64,
    problem: Option<String>,
}

impl Track {
    /// `open` is called again whenever the replay starts over.
    pub fn new(name: &str, mut open: Opener, injection: Option<Injection>) -> Result<Self, FormatError> {
        let capture = Some(open()?);
        let mut track =
            Self { name: name.into(), open, injection, capture, next: None, recorded_s: 0.0, problem: None };
        track.read_ahead(None)?;
        Ok(track)
    }

    /// Gives the frame that is due, even if the one after it cannot be read.
    fn step(&mut self) -> Option<Frame> {
        let current = self.next.take();
        let read = self.read_ahead(current.as_ref());
        self.note(read);
        current
    }

    fn read_ahead(&mut self, current: Option<&Frame>) -> Result<(), FormatError> {
        self.next = self.capture.as_mut().and_then(Iterator::next).transpose()?;
        if let Some(next) = &mut self.next {
            let step_s = next.time_s - std::mem::replace(&mut self.recorded_s, next.time_s);
            next.time_s = match current {
                Some(current) if step_s >= 0.0 && step_s.is_finite() => current.time_s + step_s,
                Some(current) => current.time_s + 1.0 / ASSUMED_FRAME_RATE_HZ,
                None => self.injection.as_ref().map_or(0.0, |injection| injection.after_s),
            };
        }
        Ok(())
    }

    fn note<T>(&mut self, result: Result<T, FormatError>) -> Option<T> {
        result.inspect_err(|error| self.problem = Some(format!("{}: {error}", self.name))).ok()
    }
}

pub struct Replay {
    tracks: Vec<Track>,
    repeat: bool,
    repeats: u32,
    devices: BTreeSet<DeviceId>,
    /// For each victim, the device whose frames are also sent under its id.
    insiders: BTreeMap<DeviceId, DeviceId>,
}

impl Replay {
    pub fn new(tracks: Vec<Track>, repeat: bool) -> Self {
        let own = tracks.iter().filter(|track| track.injection.is_none());
        let devices = own.filter_map(|track| Some(track.next.as_ref()?.id.clone())).collect();
        Self { tracks, repeat, repeats: 0, devices, insiders: BTreeMap::new() }
    }

    /// The next frame with its spoofed copies, or `None` at the end of every file.
    pub(super) fn next_arrivals(&mut self) -> Option<Vec<Arrival>> {
        let timed = self.tracks.iter_mut().filter_map(|track| Some((track.next.as_ref()?.time_s, track)));
        let (_, track) = timed.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let frame = track.step()?;
        let spoof =
            |victim: &DeviceId| Arrival { frame: Frame { id: victim.clone(), ..frame.clone() }, staged_spoof: true };
        if let Some(injection) = &track.injection {
            return Some(vec![spoof(&injection.victim)]);
        }
        if self.devices.len() < MOST_DEVICES_LISTED {
            self.devices.insert(frame.id.clone());
        }
        let victims = self.insiders.iter().filter(|(_, sender)| **sender == frame.id);
        let mut arrivals: Vec<Arrival> = victims.map(|(victim, _)| spoof(victim)).collect();
        arrivals.insert(0, frame.into());
        Some(arrivals)
    }

    /// Starts over, if it repeats. Returns whether it did.
    pub(super) fn rewind(&mut self) -> bool {
        if self.repeat {
            self.repeats += 1;
            for track in &mut self.tracks {
                let opened = (track.open)();
                track.capture = track.note(opened);
                track.step();
            }
        }
        self.repeat
    }

    pub(super) fn attack(&mut self, Attack { victim, kind }: Attack) -> Result<(), StageError> {
        let AttackKind::Insider { sender } = kind else {
            return Err(StageError::Unsupported("a replay can only send one device's frames under another's id"));
        };
        if let Some(unknown) = [&victim, &sender].into_iter().find(|id| !self.devices.contains(id)) {
            return Err(StageError::NoSuchDevice(unknown.clone()));
        }
        self.insiders.insert(victim, sender);
        Ok(())
    }

    pub(super) fn stop_attack(&mut self, victim: &DeviceId) {
        self.insiders.remove(victim);
    }

    pub(super) fn staging(&self, clock: Staging) -> Staging {
        let attack = |(victim, sender): (&DeviceId, &DeviceId)| Attack {
            victim: victim.clone(),
            kind: AttackKind::Insider { sender: sender.clone() },
        };
        let (devices, attacks) = (self.devices.iter().cloned().collect(), self.insiders.iter().map(attack).collect());
        Staging { repeats: self.repeats, devices, attacks, ..clock }
    }

    pub(super) fn problem(&self) -> Option<String> {
        let ended = !self.repeat && self.tracks.iter().all(|track| track.next.is_none());
        self.tracks.iter().find_map(|track| track.problem.clone()).or(ended.then(|| "The replay has ended.".into()))
    }
}

#[cfg(test)]
mod tests {
    use tlpha_channel::Simulation;
    use tlpha_csi::protocol::Scenario;

    use super::*;

    #[test]
    fn every_frame_before_a_read_error_is_played() {
        let open = || {
            let mut frames = Simulation::new(&Scenario::office()).unwrap().frames(1).into_iter();
            let next = move |_: &mut _| frames.next().map(Some).ok_or(FormatError::Unsupported("torn".into()));
            Ok(Capture::from_fn("test", next))
        };
        let mut replay = Replay::new(vec![Track::new("file", Box::new(open), None).unwrap()], false);
        assert_eq!(std::iter::from_fn(|| replay.next_arrivals()).flatten().count(), 5);
        assert!(replay.problem().unwrap().contains("torn"));
    }
}
