//! The command line. Results go to stdout; progress and warnings go to stderr.

mod bench;
mod convert;
mod doctor;
mod inspect;
mod keys;
mod lab;
mod learn;
mod open;
mod record;
mod send;
mod serve;
mod simulate;
mod verify;
mod watch;

use anyhow::Result;
use clap::{CommandFactory, Parser};

#[derive(Parser)]
#[command(name = "tlpha", version, about, after_help = "Example:\n  tlpha serve")]
pub enum Cli {
    /// Serve the page, and stream CSI to it
    #[command(after_help = "Example:\n  tlpha serve --source replay:captures/,speed=10")]
    Serve(serve::Args),
    /// Judge live sources with no page open
    #[command(after_help = "Example:\n  tlpha watch --source esp32:/dev/ttyUSB0 --model office.tlpha")]
    Watch(watch::Args),
    /// Print a running agent's address, and open its page
    #[command(after_help = "Example:\n  tlpha open --port 8573")]
    Open(open::Args),
    /// Show a capture's format, devices, layouts and rate, and what was skipped
    #[command(after_help = "Example:\n  tlpha inspect capture.dat")]
    Inspect(inspect::Args),
    /// Convert captures to the .npz exchange format, or to CSV
    #[command(after_help = "Example:\n  tlpha convert desk.dat door.dat -o office.npz")]
    Convert(convert::Args),
    /// Write simulated CSI, with or without an attacker
    #[command(after_help = "Example:\n  tlpha simulate office --frames 500 --attack stranger -o office.npz")]
    Simulate(simulate::Args),
    /// Train a network offline, on every frame of trusted captures
    #[command(after_help = "Example:\n  tlpha train office.npz --net tp-net --epochs 12 -o office.tlpha")]
    Train(learn::TrainArgs),
    /// Enrol the devices in trusted captures
    #[command(after_help = "Example:\n  tlpha enroll printer.npz --from office.tlpha -o office.tlpha")]
    Enroll(learn::EnrollArgs),
    /// Judge every frame of a capture, as CSV
    #[command(after_help = "Example:\n  tlpha verify today.npz --model office.tlpha > verdicts.csv")]
    Verify(verify::Args),
    /// Save the frames of any source
    #[command(after_help = "Example:\n  tlpha record --source esp32:/dev/ttyUSB0 --duration 60 -o desk.tlrec")]
    Record(record::Args),
    /// Check UHD, the radios, and whether this computer keeps up
    #[command(after_help = "Example:\n  tlpha doctor sounder,freq=2.45e9,channels=2")]
    Doctor(doctor::Args),
    /// Send sounder bursts through a USRP, or into a SigMF file
    #[command(after_help = "Example:\n  tlpha send printer freq=2.45e9,gain=50")]
    Send(send::Args),
    /// Make a key for each sounder device
    #[command(after_help = "Example:\n  tlpha keygen printer camera")]
    Keygen(keys::KeygenArgs),
    /// List, carry and remove the sounder's keys
    #[command(subcommand, after_help = "Example:\n  tlpha keys export printer | ssh sender tlpha keys import")]
    Keys(keys::Command),
    #[command(flatten)]
    Lab(lab::Command),
    /// Time every feature on this computer, at a usual size and at ten times that
    #[command(after_help = "Example:\n  tlpha bench profile tp-net --quick")]
    Bench(bench::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  tlpha completions bash > ~/.local/share/bash-completion/completions/tlpha")]
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Serve(args) => serve::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Open(args) => open::run(&args),
            Self::Inspect(args) => inspect::run(&args),
            Self::Convert(args) => convert::run(&args),
            Self::Simulate(args) => simulate::run(&args),
            Self::Train(args) => learn::train(&args),
            Self::Enroll(args) => learn::enroll(&args),
            Self::Verify(args) => verify::run(&args),
            Self::Record(args) => record::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::Send(args) => send::run(&args),
            Self::Keygen(args) => keys::generate(&args),
            Self::Keys(command) => command.run(),
            Self::Lab(command) => command.run(),
            Self::Bench(args) => bench::run(&args),
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Self::command(), "tlpha", &mut std::io::stdout());
                Ok(())
            }
        }
    }
}
