//! The tlpha agent and command line.

mod captures;
mod commands;
mod files;
mod hub;
mod progress;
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
