//! The tlpha agent and command line.

mod captures;
mod commands;
mod counters;
mod files;
mod hub;
mod interrupt;
mod iq;
mod keys;
mod progress;
mod radio;
mod scenario;
mod server;
mod sources;
mod token;

use std::{io, process::ExitCode};

use clap::Parser;

fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).init();
    match commands::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, `head` say, has had enough.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
