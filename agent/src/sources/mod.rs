//! Where the agent's frames come from. Each kind of source has a file.

mod esp32;
mod feed;
mod meter;
mod nexmon;
mod push;
mod staged;
mod stdin;
mod stream;
mod usrp;

use anyhow::{Context, Result, anyhow, bail};
use clap::FromArgMatches;
use tlpha_core::protocol::{Arrival, SourceCommand, SourceStatus};

pub use self::{stdin::StandIn, usrp::open as open_usrp};

pub const HELP: &str = "\
Where frames come from; give it again for several. KIND[:WHAT][,OPTION=VALUE]...
  sim[:SCENARIO]       the options of `tlpha simulate`, and speed, paused
  replay:PATH          a capture or a folder: speed, paused, once,
                       and inject=FILE,as=ID[,after=SECONDS]
  usrp:freq=HZ         wifi (the default), sounder or paper; gain, channels, rate,
                       estimator, record=NAME, and UHD's device arguments
  esp32:PORT           a serial port: baud (921600)
  nexmon:ADDRESS:PORT  Nexmon's UDP datagrams: nexmon-chip
  stdin                a pcap stream, an ESP32's output or a recording: nexmon-chip
  push[:PORT]          frames posted to http://127.0.0.1:8574/frames";

pub trait Source: Send {
    /// Waits for frames, but for no longer than some tens of milliseconds.
    /// A source that fails keeps trying, and tells why in its status.
    fn poll(&mut self) -> Vec<Arrival>;

    fn status(&self) -> SourceStatus;

    /// Whether no frame will ever come again.
    fn has_ended(&self) -> bool {
        false
    }

    fn steer(&mut self, _command: SourceCommand) -> Result<()> {
        bail!("this source cannot be steered")
    }
}

pub fn open(spec: &str) -> Result<Box<dyn Source>> {
    let (kind, rest) = spec.split_once([':', ',']).unwrap_or((spec, ""));
    let source = match kind.to_ascii_lowercase().as_str() {
        "sim" => parse_options(rest).and_then(staged::simulation),
        "replay" => parse_options(rest).and_then(staged::replay),
        "usrp" => rest.parse().and_then(usrp::open),
        "esp32" => parse_options(rest).and_then(esp32::open),
        "nexmon" => parse_options(rest).and_then(nexmon::open),
        "stdin" => parse_options(rest).and_then(stdin::open),
        "push" => parse_options(rest).and_then(push::open),
        _ => Err(anyhow!("there is no kind of source '{kind}'; see `tlpha serve --help`")),
    };
    source.with_context(|| format!("cannot open the source {spec}"))
}

/// Reads `WHAT,key=value,flag` as the command line `--key=value --flag WHAT`.
/// A comma that no option's name follows belongs to the text, so paths may hold commas.
fn parse_options<T: clap::Args + FromArgMatches>(text: &str) -> Result<T> {
    let command = T::augment_args(clap::Command::new("source").no_binary_name(true).disable_help_flag(true));
    let is_flag = |name: &str| command.get_arguments().any(|argument| argument.get_long() == Some(name));
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
    let (mut what, mut options) = (Vec::new(), Vec::<String>::new());
    for piece in text.split(',') {
        if is_flag(piece) || piece.split_once('=').is_some_and(|(name, _)| is_name(name)) {
            options.push(format!("--{piece}"));
        } else if let Some(option) = options.last_mut() {
            *option += &format!(",{piece}");
        } else {
            what.push(piece);
        }
    }
    let what = Some(what.join(",")).filter(|what| !what.is_empty());
    let matches = command.try_get_matches_from(options.into_iter().chain(["--".into()]).chain(what));
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!(cause.replace("--", ""))
    })
}
