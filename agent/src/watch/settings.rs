//! The settings file of `tlpha watch`.

use std::{
    fs,
    net::IpAddr,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer, de::Error};

use crate::server::{USUAL_PORT, parse_origin};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub sources: Vec<String>,
    pub port: u16,
    #[serde(deserialize_with = "origins")]
    pub allow_origins: Vec<String>,
    /// The model to begin with.
    pub model: Option<PathBuf>,
    pub state: Option<PathBuf>,
    pub verdicts: Verdicts,
    pub retention_days: NonZeroU32,
    /// How often profiles that follow the channel are stored. An enrolment is stored at once.
    pub checkpoint_s: NonZeroU32,
    pub mqtt: Option<Mqtt>,
}

/// Which verdicts go to stdout, beside the alerts.
#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Verdicts {
    None,
    /// Those on enrolled ids that are not `accept`
    Refused,
    All,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mqtt {
    pub host: String,
    pub port: Option<u16>,
    /// Tells this agent's topics from those of the others on the broker.
    pub agent: String,
    #[serde(default = "usual_prefix", deserialize_with = "topic")]
    pub prefix: String,
    #[serde(default = "yes")]
    pub tls: bool,
    /// In place of the system's certificates.
    pub ca_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password_file: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            port: USUAL_PORT,
            allow_origins: Vec::new(),
            model: None,
            state: None,
            verdicts: Verdicts::Refused,
            retention_days: NonZeroU32::new(90).expect("not zero"),
            checkpoint_s: NonZeroU32::new(600).expect("not zero"),
            mqtt: None,
        }
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let settings: Self = toml::from_str(&fs::read_to_string(path)?)?;
            settings.mqtt.iter().try_for_each(Mqtt::check)?;
            Ok(settings)
        };
        read().with_context(|| format!("cannot read the settings {}", path.display()))
    }
}

impl Mqtt {
    fn check(&self) -> Result<()> {
        let local = self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|host| host.is_loopback());
        ensure!(!self.agent.is_empty(), "mqtt.agent needs a name");
        ensure!(self.password_file.is_none() || self.username.is_some(), "mqtt.password_file needs mqtt.username");
        ensure!(
            self.password_file.is_none() || self.tls || local,
            "with mqtt.tls off, the password would cross the network in the clear"
        );
        ensure!(self.ca_file.is_none() || self.tls, "mqtt.ca_file has no effect with mqtt.tls off");
        Ok(())
    }
}

fn yes() -> bool {
    true
}

fn usual_prefix() -> String {
    "tlpha".into()
}

fn origins<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(|address| parse_origin(address).map_err(D::Error::custom))
        .collect()
}

fn topic<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    let plain = !text.is_empty() && !text.contains(['+', '#', '$']) && !text.contains(char::is_control);
    if plain { Ok(text) } else { Err(D::Error::custom("a prefix is not empty, and holds no +, # or $")) }
}
