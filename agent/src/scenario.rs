//! The options that choose and adjust a simulated scenario.

use std::fs;

use anyhow::{Context, Result, bail};
use tlpha_core::protocol::{Impairments, Scenario, World};

#[derive(clap::Args)]
pub struct ScenarioArgs {
    /// office, tl-pha, conv-lstm, or a TOML file
    #[arg(default_value = "office")]
    pub scenario: String,
    #[arg(long)]
    seed: Option<u64>,
    #[arg(long)]
    devices: Option<u32>,
    /// Receive antennas
    #[arg(long)]
    antennas: Option<u32>,
    #[arg(long, value_name = "DB", allow_negative_numbers = true)]
    snr: Option<f32>,
    /// Frames a second from each device
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,
    /// The largest Doppler shift times the frame interval
    #[arg(long)]
    doppler: Option<f64>,
    /// A random phase, timing offset and gain for each frame and receive chain
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new())]
    impairments: Option<bool>,
}

impl ScenarioArgs {
    pub fn build(&self) -> Result<Scenario> {
        let mut scenario = self.base()?;
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        scenario.devices = self.devices.unwrap_or(scenario.devices);
        scenario.antennas = self.antennas.unwrap_or(scenario.antennas);
        scenario.snr_db = self.snr.unwrap_or(scenario.snr_db);
        scenario.frame_interval_s = self.rate.map_or(scenario.frame_interval_s, f64::recip);
        if let Some(impaired) = self.impairments {
            scenario.impairments = if impaired { Impairments::default() } else { Impairments::NONE };
        }
        match (self.doppler, &mut scenario.world) {
            (None, _) => {}
            (Some(doppler), World::TappedDelayLine(line)) => line.doppler_interval = doppler,
            (Some(doppler), World::Rayleigh(fading)) => fading.doppler_hz = doppler / scenario.frame_interval_s,
            (Some(_), World::Room(_)) => {
                bail!("a room's Doppler comes from its people; set their speed in a scenario file")
            }
        }
        scenario.check()?;
        Ok(scenario)
    }

    fn base(&self) -> Result<Scenario> {
        let (name, presets) = (&self.scenario, Scenario::presets());
        if let Some((_, preset)) = presets.iter().find(|preset| preset.0.eq_ignore_ascii_case(name)) {
            return Ok(preset.clone());
        }
        let names = presets.map(|preset| preset.0).join(", ");
        let text = fs::read_to_string(name)
            .with_context(|| format!("{name} is neither one of {names} nor a readable file"))?;
        toml::from_str(&text).with_context(|| format!("cannot read the scenario {name}"))
    }
}
