use crate::LIBRARY_VARIABLE;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum UhdError {
    #[error(
        "cannot load UHD ({0}). Install UHD 4.1 or later (Debian and Ubuntu: `apt install uhd-host`; macOS: \
         `brew install uhd`), or set {LIBRARY_VARIABLE} to the library's path"
    )]
    Library(String),
    #[error(
        "no USRP matches {0:?}. Check its cable and power, run `uhd_images_downloader` once, and see whether \
         `uhd_find_devices` lists it. USB radios need UHD's udev rules; network radios need addr=ADDRESS"
    )]
    NoRadio(String),
    #[error("UHD could not {action}: {message}")]
    Call { action: &'static str, message: String },
    #[error("bad radio setting {key}: {reason}")]
    Setting { key: &'static str, reason: String },
    #[error("no frequency was given: add one, as in freq=2.437e9")]
    NoFrequency,
    #[error("channel {channel} does not exist: the radio has {count}, counted from 0. Check `channels` and `subdev`")]
    Channel { channel: usize, count: usize },
    #[error(
        "the radio runs at {} MS/s, not at the {} asked for. Choose a master_clock_rate that is a multiple of it \
         (B210: at most 30.72e6 with two channels; X310: 200e6 or 184.32e6)",
        actual_hz / 1e6,
        asked_hz / 1e6
    )]
    Rate { asked_hz: f64, actual_hz: f64 },
    #[error("the radio cannot tune to {} MHz: the nearest it reaches is {} MHz", asked_hz / 1e6, actual_hz / 1e6)]
    Frequency { asked_hz: f64, actual_hz: f64 },
    #[error("the oscillator did not lock at {} MHz. Check that the daughterboard covers it", .0 / 1e6)]
    OscillatorUnlocked(f64),
    #[error("radio {0} did not lock to its clock source. Check the 10 MHz cable and its level")]
    ReferenceUnlocked(usize),
    #[error(
        "several radios need one 10 MHz reference and one PPS signal: connect them, and add clock=external,time=external"
    )]
    Unsynchronised,
    #[error("the radio sent nothing after {0} restarts. Check its cable and power, and open it again")]
    Stalled(u32),
    #[error("the radio stopped taking samples. Check its cable, or lower the rate")]
    TransmitStalled,
}
