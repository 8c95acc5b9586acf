//! The options that choose a receiver, and the text that sets up a USRP.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Context, Error, Result, anyhow, ensure};
use clap::ValueEnum;
use serde::{Deserialize, de::value::StrDeserializer};
use tlpha_core::{
    phy::{
        ReceiverChoice,
        sounder::{Estimator, SounderSettings},
        wifi,
    },
    protocol::check_range,
};
use tlpha_uhd::RadioSettings;

/// At 20 MS/s this is 4.8 GB for each antenna.
const USUAL_RECORDING_S: f64 = 60.0;

/// `Paper` is the sounder with the TL-PHA paper's settings.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Waveform {
    Wifi,
    Sounder,
    Paper,
}

impl Waveform {
    /// What is not given comes from the preset.
    pub fn receiver(self, sample_rate_hz: Option<f64>, estimator: Option<Estimator>) -> Result<ReceiverChoice> {
        let preset = match self {
            Self::Wifi => {
                ensure!(estimator.is_none(), "only the sounder has a choice of estimator");
                let fits = sample_rate_hz.is_none_or(|rate_hz| rate_hz == wifi::SAMPLE_RATE_HZ);
                ensure!(fits, "Wi-Fi is received at 20e6 samples a second; only the sounder has a choice of rate");
                return Ok(ReceiverChoice::Wifi);
            }
            Self::Sounder => SounderSettings::default(),
            Self::Paper => SounderSettings::PAPER,
        };
        Ok(ReceiverChoice::Sounder(SounderSettings {
            sample_rate_hz: sample_rate_hz.unwrap_or(preset.sample_rate_hz),
            estimator: estimator.unwrap_or(preset.estimator),
        }))
    }
}

pub fn parse_estimator(name: &str) -> Result<Estimator, serde::de::value::Error> {
    Estimator::deserialize(StrDeserializer::new(name))
}

/// Parses from text such as `sounder,freq=3.5e9,channels=2`.
#[derive(Clone)]
pub struct UsrpSettings {
    pub radio: RadioSettings,
    pub receiver: ReceiverChoice,
    /// `record`: the name of a SigMF recording to make.
    pub recording: Option<PathBuf>,
    /// `record-seconds`.
    pub recording_s: f64,
}

impl UsrpSettings {
    /// `waveform` holds unless the text names another.
    pub fn parse(text: &str, mut waveform: Waveform) -> Result<Self> {
        let (mut estimator, mut recording, mut recording_s) = (None, None, USUAL_RECORDING_S);
        let (mut radio_items, mut has_rate) = (Vec::new(), false);
        let items = text.strip_prefix("usrp:").unwrap_or(text).split(',').map(str::trim);
        for item in items.filter(|item| !item.is_empty()) {
            match item.split_once('=').unwrap_or(("receiver", item)) {
                ("receiver", name) => {
                    waveform = Waveform::from_str(name, true)
                        .map_err(|_| anyhow!("'{name}' is neither OPTION=VALUE nor one of wifi, sounder and paper"))?;
                }
                ("estimator", name) => estimator = Some(parse_estimator(name).context("bad estimator")?),
                ("record", name) => recording = Some(name.into()),
                ("record-seconds", seconds) => recording_s = seconds.parse().context("bad record-seconds")?,
                (key, _) => {
                    has_rate |= key == "rate";
                    radio_items.push(item);
                }
            }
        }
        check_range("record-seconds", recording_s, 0.001, 1e7)?;
        let radio: RadioSettings = radio_items.join(",").parse()?;
        let receiver = waveform.receiver(has_rate.then_some(radio.sample_rate_hz), estimator)?;
        let radio = RadioSettings { sample_rate_hz: receiver.sample_rate_hz(), ..radio };
        Ok(Self { radio, receiver, recording, recording_s })
    }

    pub fn warning(&self) -> Option<&'static str> {
        match self.receiver {
            ReceiverChoice::Sounder(settings) => settings.warning(),
            ReceiverChoice::Wifi => None,
        }
    }

    /// Such as `Wi-Fi, 2 x 20 MS/s`.
    pub fn summary(&self) -> String {
        let name = if self.receiver == ReceiverChoice::Wifi { "Wi-Fi" } else { "sounder" };
        format!("{name}, {} x {} MS/s", self.radio.channels.len(), self.radio.sample_rate_hz / 1e6)
    }
}

impl FromStr for UsrpSettings {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, Waveform::Wifi)
    }
}
