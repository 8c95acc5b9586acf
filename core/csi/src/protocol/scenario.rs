//! What the simulator is asked to play: a world, its devices, and attacks on them.

use serde::{Deserialize, Serialize};

use super::{OutOfRange, check_range};
use crate::DeviceId;

/// Metres from a room's corner.
pub type Position = [f64; 2];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub seed: u64,
    pub devices: u32,
    /// At the receiver.
    pub antennas: u32,
    pub transmit_antennas: u32,
    /// Mean signal power over noise power, per subcarrier.
    pub snr_db: f32,
    /// Each device sends once in this time.
    pub frame_interval_s: f64,
    pub impairments: Impairments,
    pub world: World,
}

impl Default for Scenario {
    fn default() -> Self {
        Self::office()
    }
}

impl Scenario {
    pub const MAX_DEVICES: u32 = 10_000;

    /// The scenarios that have names.
    pub fn presets() -> [(&'static str, Self); 3] {
        [("office", Self::office()), ("tl-pha", Self::tl_pha()), ("conv-lstm", Self::conv_lstm())]
    }

    /// Wi-Fi devices in an office, heard by a real radio.
    pub fn office() -> Self {
        Self {
            seed: 0,
            devices: 5,
            antennas: 2,
            transmit_antennas: 1,
            snr_db: 20.0,
            frame_interval_s: 0.01,
            impairments: Impairments::default(),
            world: World::Room(Room::default()),
        }
    }

    /// The TL-PHA paper's section VII-B.
    pub fn tl_pha() -> Self {
        let world = World::TappedDelayLine(TappedDelayLine::default());
        Self { devices: 20, antennas: 8, snr_db: 2.0, impairments: Impairments::NONE, world, ..Self::office() }
    }

    /// The Conv-LSTM paper's Table 2.
    pub fn conv_lstm() -> Self {
        Self {
            devices: 1,
            antennas: 1,
            frame_interval_s: 0.0025,
            impairments: Impairments::NONE,
            world: World::Rayleigh(Rayleigh::default()),
            ..Self::office()
        }
    }

    pub fn check(&self) -> Result<(), OutOfRange> {
        check_range("the number of devices", self.devices, 1.0, Self::MAX_DEVICES.into())?;
        check_range("the number of antennas", self.antennas, 1.0, 32.0)?;
        check_range("the number of transmit antennas", self.transmit_antennas, 1.0, 8.0)?;
        check_range("the SNR in dB", self.snr_db, -30.0, 200.0)?;
        check_range("the frame interval in seconds", self.frame_interval_s, 1e-4, 3600.0)?;
        check_range("the timing offset in samples", self.impairments.timing_samples, 0.0, 16.0)?;
        check_range("the gain change in dB", self.impairments.gain_db, 0.0, 60.0)?;
        match &self.world {
            World::TappedDelayLine(line) => {
                line.path_powers_db
                    .iter()
                    .try_for_each(|&db| check_range("a path's power in dB", db, -100.0, 100.0))?;
                check_range("Doppler x interval", line.doppler_interval, 0.0, 100.0)
            }
            World::Rayleigh(fading) => {
                check_range("the Doppler in Hz", fading.doppler_hz, 0.0, 1e4)?;
                check_range("the delay spread in ns", fading.delay_spread_ns, 1.0, 500.0)?;
                check_range("the distance in metres", fading.distance_m, 0.1, 1e3)
            }
            World::Room(room) => {
                room.size_m
                    .iter()
                    .try_for_each(|&side| check_range("a side of the room in metres", side, 2.0, 100.0))?;
                check_range("the carrier in Hz", room.carrier_hz, 1e8, 1e11)?;
                check_range("the number of people", room.people, 0.0, 100.0)?;
                check_range("the walking speed in m/s", room.walking_speed_m_s, 0.0, 10.0)
            }
        }
    }
}

/// What a real radio adds, drawn anew for each frame and receive chain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Impairments {
    pub random_phase: bool,
    /// The timing offset is uniform within ± this.
    pub timing_samples: f32,
    /// The gain is uniform within ± this.
    pub gain_db: f32,
}

impl Impairments {
    pub const NONE: Self = Self { random_phase: false, timing_samples: 0.0, gain_db: 0.0 };
}

impl Default for Impairments {
    fn default() -> Self {
        Self { random_phase: true, timing_samples: 1.0, gain_db: 3.0 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum World {
    TappedDelayLine(TappedDelayLine),
    Rayleigh(Rayleigh),
    Room(Room),
}

/// The TL-PHA paper's five paths. The paper gives neither of these settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TappedDelayLine {
    /// The largest Doppler shift times the frame interval.
    pub doppler_interval: f64,
    pub path_powers_db: [f32; 5],
}

impl Default for TappedDelayLine {
    fn default() -> Self {
        Self { doppler_interval: 0.001, path_powers_db: [0.0, -2.0, -4.0, -6.0, -5.0] }
    }
}

/// The Conv-LSTM paper's channel: 256 subcarriers over 20 MHz at 2.4 GHz. It gives only the distance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rayleigh {
    pub doppler_hz: f64,
    pub delay_spread_ns: f64,
    /// From each device to the receiver.
    pub distance_m: f64,
}

impl Default for Rayleigh {
    fn default() -> Self {
        Self { doppler_hz: 2.0, delay_spread_ns: 50.0, distance_m: 1.0 }
    }
}

/// A room with reflecting walls, furniture and people, heard on 802.11a/g's 52 subcarriers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Room {
    pub size_m: [f64; 2],
    pub carrier_hz: f64,
    pub people: u32,
    pub walking_speed_m_s: f64,
}

impl Default for Room {
    fn default() -> Self {
        Self { size_m: [8.0, 7.5], carrier_hz: 2.437e9, people: 2, walking_speed_m_s: 1.0 }
    }
}

/// Somebody sends under `victim`'s id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attack {
    pub victim: DeviceId,
    pub kind: AttackKind,
}

/// Attackers send no tag unless their kind says so, which leaves the decision to the channel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum AttackKind {
    /// From somewhere else, between the victim's frames.
    Stranger,
    /// Another device of the same source. The only attack that a replay can stage.
    Insider {
        sender: DeviceId,
    },
    Nearby {
        wavelengths: f64,
    },
    /// A stranger drowns the victim for 10 to 40 frames at a time, a third of the time.
    Bursts,
    /// The victim falls silent, and later a stranger carries on.
    Takeover {
        silence_s: f64,
    },
    /// A stranger sends in a layout that the victim never used.
    LayoutSwitch,
    /// The victim is jammed and its bytes are sent on, so its tags verify.
    Relay,
    /// Precodes its signal from a noisy estimate of the victim's channel.
    Mimic {
        estimate_snr_db: f32,
    },
    /// Drowns the victim with a perfect copy of its channel, and blends that into its own.
    Poisoner {
        duration_s: f64,
    },
    /// A stranger with a wrong key.
    Forger,
    /// A stranger who repeats the victim's last counter and tag.
    Replayer,
}

impl AttackKind {
    /// Every attack that needs no second device, by name, with its usual settings.
    pub fn presets() -> [(&'static str, Self); 10] {
        [
            ("stranger", Self::Stranger),
            ("nearby", Self::Nearby { wavelengths: 1.0 }),
            ("bursts", Self::Bursts),
            ("takeover", Self::Takeover { silence_s: 5.0 }),
            ("layout-switch", Self::LayoutSwitch),
            ("relay", Self::Relay),
            ("mimic", Self::Mimic { estimate_snr_db: 15.0 }),
            ("poisoner", Self::Poisoner { duration_s: 10.0 }),
            ("forger", Self::Forger),
            ("replayer", Self::Replayer),
        ]
    }

    pub fn check(&self) -> Result<(), OutOfRange> {
        match *self {
            Self::Nearby { wavelengths } => check_range("the distance in wavelengths", wavelengths, 0.0, 1e3),
            Self::Takeover { silence_s } => check_range("the silence in seconds", silence_s, 0.0, 1e6),
            Self::Mimic { estimate_snr_db } => check_range("the estimate's SNR in dB", estimate_snr_db, -30.0, 200.0),
            Self::Poisoner { duration_s } => check_range("the blend's length in seconds", duration_s, 1e-3, 1e6),
            _ => Ok(()),
        }
    }
}

/// A simulated room from above.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FloorPlan {
    pub size_m: [f64; 2],
    pub receiver: Position,
    pub people: Vec<Position>,
    pub transmitters: Vec<(Sender, Position)>,
}

/// A simulated transmitter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sender {
    Device(DeviceId),
    AttackerOf(DeviceId),
}
