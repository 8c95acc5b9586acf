//! What the stages count, and how that is shown.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use tlpha_core::{
    csi::{Frame, UpperLayer},
    phy::{self, ReceiverChoice},
    protocol::{LiveStatus, Reading, SourceKind, SourceStatus, Tuning},
};
use tlpha_uhd::RadioHealth;

use crate::{
    radio::UsrpSettings,
    sources::meter::{Meter, fault, reading},
};

/// Clipping is pointed out for this long after the last of it.
const CLIPPING_SHOWN: Duration = Duration::from_secs(3);

#[derive(Clone, Default)]
pub struct SharedHealth(Arc<Mutex<Health>>);

impl SharedHealth {
    /// Hold it only to copy numbers: the thread that reads the radio takes it too.
    pub fn lock(&self) -> MutexGuard<'_, Health> {
        self.0.lock().expect("no thread panics while it counts")
    }
}

#[derive(Clone, Default)]
pub struct Health {
    pub tuning: tlpha_uhd::Tuning,
    /// Since the radio was last opened.
    pub radio: RadioHealth,
    earlier: RadioHealth,
    reconnections: u64,
    pub phase_breaks: u64,
    receiver: phy::Health,
    clipped_at: Option<Instant>,
    pub undecoded_samples: u64,
    pub dropped_frames: u64,
    /// `None` while tags are not checked.
    pub keys: Option<usize>,
    verified: u64,
    failed: u64,
    pub recorded_samples: u64,
    pub unrecorded_samples: u64,
    pub recording_ended: bool,
    pub radio_problem: Option<String>,
    pub key_problem: Option<String>,
    pub counter_problem: Option<String>,
    pub recording_problem: Option<String>,
}

impl Health {
    pub fn note_receiver(&mut self, receiver: phy::Health) {
        if receiver.clipped_values > self.receiver.clipped_values {
            self.clipped_at = Some(Instant::now());
        }
        self.receiver = receiver;
    }

    pub fn note_reopened(&mut self, missing_samples: u64) {
        self.radio.missing_samples += missing_samples;
        (self.earlier, self.radio, self.radio_problem) = (self.radio_total(), RadioHealth::default(), None);
        self.reconnections += 1;
        self.phase_breaks += 1;
    }

    pub fn count_findings(&mut self, frames: &[Frame]) {
        let count = |finding| frames.iter().filter(|frame| frame.upper == finding).count() as u64;
        self.verified += count(UpperLayer::Verified);
        self.failed += count(UpperLayer::Failed);
    }

    pub fn status(&self, settings: &UsrpSettings, meter: &Meter) -> SourceStatus {
        let mut readings = meter.readings();
        readings.extend(self.signal_readings());
        if settings.receiver != ReceiverChoice::Wifi {
            readings.extend(self.tag_readings());
        }
        readings.extend(self.radio_readings());
        if settings.recording.is_some() {
            let ended = if self.recording_ended { ", ended" } else { "" };
            readings.push(reading("IQ recorded", self.duration(self.recorded_samples) + ended));
            readings.push(self.loss("Not recorded in time", self.unrecorded_samples));
        }
        let tuning = Some(Tuning { frequency_hz: self.tuning.frequency_hz, gain_db: self.tuning.gain_db });
        let problems = self.problems(settings, meter);
        SourceStatus {
            name: format!("usrp:{} ({})", self.tuning.model, settings.summary()),
            kind: SourceKind::Live(LiveStatus { readings, tuning }),
            problem: (!problems.is_empty()).then(|| problems.join(" ")),
        }
    }

    fn problems(&self, settings: &UsrpSettings, meter: &Meter) -> Vec<String> {
        let faults = [&self.radio_problem, &self.key_problem, &self.counter_problem, &self.recording_problem];
        let mut problems: Vec<String> = faults.into_iter().flatten().cloned().collect();
        if meter.is_silent() && problems.is_empty() {
            let sender = match settings.receiver {
                ReceiverChoice::Wifi => "a device sends 802.11a/g/n on this channel",
                ReceiverChoice::Sounder(_) => "`tlpha send` runs on this frequency and at this rate",
            };
            problems.push(format!("No frames arrive. Check the antenna and the gain, and that {sender}."));
        }
        if self.is_clipping() {
            problems.push("The input clips: lower the gain.".into());
        }
        if settings.radio.frequency_hz != Some(self.tuning.frequency_hz) {
            problems.push("Devices that were enrolled on another frequency must be enrolled again.".into());
        }
        if let Some(warning) = settings.warning() {
            problems.push(format!("Note that {warning}."));
            // On a flat channel, the default method falls back on the phases between antennas.
            if self.phase_breaks > 0 && self.tuning.channels > 1 {
                problems
                    .push("The phase between antennas may have changed: enrol again if devices are refused.".into());
            }
        }
        problems
    }

    fn signal_readings(&self) -> [Reading; 7] {
        let receiver = &self.receiver;
        let measured = |name, value: Option<f32>, unit| {
            reading(name, value.map_or("–".into(), |value| format!("{value:.1} {unit}")))
        };
        [
            measured("SNR", receiver.snr_db, "dB"),
            measured("Frequency offset", receiver.frequency_offset_hz.map(|offset_hz| offset_hz / 1e3), "kHz"),
            measured("Background level", receiver.level_dbfs, "dBFS"),
            Reading { bad: self.is_clipping(), ..reading("Clipped values", receiver.clipped_values) },
            // Some of each are part of any real channel.
            reading("Checksum failures", receiver.checksum_failures),
            reading("Unattributed frames", receiver.unattributed),
            reading("Unsupported frames", receiver.unsupported),
        ]
    }

    fn tag_readings(&self) -> Vec<Reading> {
        match self.keys {
            None => vec![Reading { bad: true, ..reading("Keys", "none, so no tag is checked") }],
            Some(keys) => {
                vec![reading("Keys", keys), reading("Tags verified", self.verified), fault("Tags failed", self.failed)]
            }
        }
    }

    fn radio_readings(&self) -> Vec<Reading> {
        let radio = self.radio_total();
        let mut readings = vec![
            reading("Listened for", self.duration(self.receiver.samples + self.receiver.missing_samples)),
            fault("Overflows", radio.overflows),
            fault("Lost packets", radio.lost_packets),
            fault("Timeouts", radio.timeouts),
            fault("Late commands", radio.late_commands),
            fault("Stalls", radio.stalls),
            fault("Reconnections", self.reconnections),
            self.loss("Missed by the radio", radio.missing_samples),
            self.loss("Not decoded in time", self.undecoded_samples),
            fault("Dropped frames", self.dropped_frames),
        ];
        readings.extend((self.tuning.channels > 1).then(|| reading("Phase breaks", self.phase_breaks)));
        readings
    }

    fn radio_total(&self) -> RadioHealth {
        let (earlier, now) = (self.earlier, self.radio);
        RadioHealth {
            samples: earlier.samples + now.samples,
            missing_samples: earlier.missing_samples + now.missing_samples,
            overflows: earlier.overflows + now.overflows,
            lost_packets: earlier.lost_packets + now.lost_packets,
            timeouts: earlier.timeouts + now.timeouts,
            late_commands: earlier.late_commands + now.late_commands,
            stalls: earlier.stalls + now.stalls,
        }
    }

    fn is_clipping(&self) -> bool {
        self.clipped_at.is_some_and(|then| then.elapsed() < CLIPPING_SHOWN)
    }

    fn duration(&self, samples: u64) -> String {
        format!("{:.3} s", samples as f64 / self.tuning.sample_rate_hz)
    }

    fn loss(&self, name: &str, samples: u64) -> Reading {
        Reading { bad: samples > 0, ..reading(name, self.duration(samples)) }
    }
}
