//! What to ask of a radio.

use std::str::FromStr;

use crate::UhdError;

const MAX_CHANNELS: usize = 32;

/// Parses from text such as `freq=2.437e9,gain=40,channels=2,type=b200`. The keys are named at each field.
#[derive(Clone, Debug, PartialEq)]
pub struct RadioSettings {
    /// UHD's device arguments: every key that is not one of ours, such as `serial`, `addr0` or `master_clock_rate`.
    pub args: String,
    /// `freq`. It has no default, so nothing is ever sent on a frequency that the user did not give.
    pub frequency_hz: Option<f64>,
    /// `rate`.
    pub sample_rate_hz: f64,
    /// `gain`. The default is the middle of the radio's range.
    pub gain_db: Option<f64>,
    /// `antenna`: the connector, such as `RX2` or `TX/RX`.
    pub antenna: Option<String>,
    /// `subdev`, such as `A:A A:B`.
    pub subdevice: Option<String>,
    /// `channels=2` for the first two, or `channel=1+3` to name them. They count on across radios.
    pub channels: Vec<usize>,
    /// `clock`: `internal`, `external` or `gpsdo`.
    pub clock_source: Option<String>,
    /// `time`: where the PPS signal comes from.
    pub time_source: Option<String>,
    /// `lo_offset`. By default a receiver moves its oscillator out of the band if the radio is wide enough.
    pub lo_offset_hz: Option<f64>,
}

impl Default for RadioSettings {
    fn default() -> Self {
        Self {
            args: String::new(),
            frequency_hz: None,
            sample_rate_hz: 20e6,
            gain_db: None,
            antenna: None,
            subdevice: None,
            channels: vec![0],
            clock_source: None,
            time_source: None,
            lo_offset_hz: None,
        }
    }
}

fn parse<T: FromStr>(key: &'static str, value: &str) -> Result<T, UhdError> {
    value.parse().map_err(|_| UhdError::Setting { key, reason: format!("{value:?} is not a number") })
}

pub(crate) fn require(key: &'static str, valid: bool, reason: &str) -> Result<(), UhdError> {
    if valid { Ok(()) } else { Err(UhdError::Setting { key, reason: reason.into() }) }
}

impl RadioSettings {
    /// Refuses values that no radio takes. Opening a radio does this too.
    pub fn check(&self) -> Result<(), UhdError> {
        let hertz = |value: f64| (1e3..1e12).contains(&value);
        require("freq", self.frequency_hz.is_none_or(hertz), "give it in hertz, as in 2.437e9")?;
        require("rate", hertz(self.sample_rate_hz), "give it in samples per second, as in 20e6")?;
        require("gain", self.gain_db.is_none_or(f64::is_finite), "give it in dB")?;
        require("lo_offset", self.lo_offset_hz.is_none_or(f64::is_finite), "give it in hertz")?;
        let count = self.channels.len();
        require("channels", (1..=MAX_CHANNELS).contains(&count), &format!("give 1 to {MAX_CHANNELS}"))?;
        let distinct = (0..count).all(|position| !self.channels[..position].contains(&self.channels[position]));
        require("channel", distinct, "each may be named only once")
    }
}

impl FromStr for RadioSettings {
    type Err = UhdError;

    fn from_str(text: &str) -> Result<Self, UhdError> {
        let (mut settings, mut args) = (Self::default(), Vec::new());
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (key, value) = item.split_once('=').unwrap_or((item, ""));
            match key {
                "freq" | "frequency" => settings.frequency_hz = Some(parse("freq", value)?),
                "rate" => settings.sample_rate_hz = parse("rate", value)?,
                "gain" => settings.gain_db = Some(parse("gain", value)?),
                "lo_offset" => settings.lo_offset_hz = Some(parse("lo_offset", value)?),
                "antenna" => settings.antenna = Some(value.into()),
                "subdev" => settings.subdevice = Some(value.into()),
                "clock" | "clock_source" => settings.clock_source = Some(value.into()),
                "time" | "time_source" => settings.time_source = Some(value.into()),
                "channels" => settings.channels = (0..parse("channels", value)?).take(MAX_CHANNELS + 1).collect(),
                "channel" => {
                    settings.channels = value.split('+').map(|one| parse("channel", one)).collect::<Result<_, _>>()?
                }
                _ => args.push(item),
            }
        }
        settings.args = args.join(",");
        settings.check()?;
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_its_own_keys_and_passes_on_the_rest() {
        let settings: RadioSettings = "addr0=a,freq=2.4e9,channel=1+3,subdev=A:0 B:0,addr1=b,".parse().unwrap();
        assert_eq!((settings.args.as_str(), settings.frequency_hz), ("addr0=a,addr1=b", Some(2.4e9)));
        assert_eq!((settings.channels, settings.subdevice.as_deref()), (vec![1, 3], Some("A:0 B:0")));
        assert_eq!("".parse(), Ok(RadioSettings::default()));
    }

    #[test]
    fn refuses_what_no_radio_takes() {
        for text in ["freq=2.4", "freq", "rate=nan", "gain=inf", "channels=0", "channels=99999999999", "channel=1+1"] {
            assert!(matches!(text.parse::<RadioSettings>(), Err(UhdError::Setting { .. })), "{text}");
        }
    }
}
