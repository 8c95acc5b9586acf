//! The tlpha agent and command line.

mod captures;
mod commands;
mod counters;
mod database;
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
mod watch;

use std::{io, process::ExitCode};

use clap::Parser;

fn main() -> ExitCode {
    let (command, log) = (commands::Cli::parse(), tracing_subscriber::fmt().with_writer(io::stderr).with_target(false));
    if let commands::Cli::Watch(_) = command {
        log.json().flatten_event(true).init();
    } else {
        log.init();
    }
    match command.run() {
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
