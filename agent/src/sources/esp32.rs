//! An ESP32 on a serial port, which may be unplugged and plugged in again.

use std::{ops::ControlFlow, thread, time::Duration};

use anyhow::{Context, Result};
use tlpha_core::formats::ReadOptions;

use super::{Source, feed::Feed, stream::relay};

const READ_TIMEOUT: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Options {
    port: String,
    #[arg(long, default_value_t = 921_600, value_parser = clap::value_parser!(u32).range(1..))]
    baud: u32,
}

pub fn open(Options { port: path, baud }: Options) -> Result<Box<dyn Source>> {
    let settings = serialport::new(&path, baud).timeout(READ_TIMEOUT);
    let advice = "check its name, that no serial monitor has it open, and on Linux that you are in the group dialout";
    let mut port = settings.clone().open().with_context(|| format!("cannot open {path}; {advice}"))?;
    let hint = format!(
        "No CSI arrives. Check that the firmware prints CSI_DATA lines at {baud} baud, and that a device sends on its channel."
    );
    Ok(Box::new(Feed::start(format!("esp32:{path}"), hint, move |outlet| {
        for reconnections in 0..=u64::MAX {
            outlet.state().reconnections = Some(reconnections);
            let ended = relay(port, &ReadOptions::default(), outlet, |_, _| ControlFlow::Continue(()));
            let cause = ended.err().map_or("it was closed".into(), |error| error.to_string());
            outlet.complain(format!("{path} is gone ({cause}). Plug it in again, and reading goes on."));
            port = loop {
                thread::sleep(RETRY);
                if let Ok(port) = settings.clone().open() {
                    break port;
                }
            };
            outlet.state().problem = None;
        }
    })))
}
