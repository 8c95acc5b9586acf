//! A capture that is piped in: pcap, pcapng, an ESP32's output or a recording.

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tlpha_core::{
    formats::{Capture, FormatError},
    protocol::{Arrival, SourceCommand, SourceStatus},
};

use super::{
    Source,
    feed::Feed,
    nexmon::Chip,
    stream::{Step, relay},
};

const HINT: &str = "No CSI arrives on stdin. Give tcpdump `-U -w -`, so that it writes each packet at once, \
    and check that nexutil has set the channel.";

pub fn open(chip: Chip) -> Result<Box<dyn Source>> {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    ensure!(!io::stdin().is_terminal(), "stdin is a terminal; pipe a capture in, or give another --source");
    ensure!(!TAKEN.swap(true, Ordering::Relaxed), "stdin can be read only once");
    Ok(Box::new(feed(chip, |_, _| ControlFlow::Continue(()))))
}

fn feed(chip: Chip, watch: impl FnMut(&Capture, &Step) -> ControlFlow<()> + Send + 'static) -> Feed {
    Feed::start("stdin".into(), HINT, move |outlet| {
        outlet.complain(match relay(io::stdin(), &chip.read_options(), outlet, watch) {
            Ok(()) => "The stream has ended.".into(),
            Err(error) => format!("The stream has ended: {error}."),
        });
    })
}

/// Gives way to stdin once that turns out to carry a capture.
///
/// An idle pipe and one whose ssh is still logging in look the same, so the choice cannot be made at the start.
pub struct StandIn {
    stand_in: Box<dyn Source>,
    piped: Feed,
    is_capture: Arc<OnceLock<bool>>,
}

impl StandIn {
    /// Waits up to `patience` for stdin to show what it is.
    pub fn around(stand_in: Box<dyn Source>, patience: Duration) -> Box<dyn Source> {
        if io::stdin().is_terminal() {
            return stand_in;
        }
        let is_capture = Arc::new(OnceLock::new());
        let finding = is_capture.clone();
        let piped = feed(Chip::default(), move |capture, step| {
            if step.is_ok() || capture.format().contains("pcap") {
                _ = finding.set(true);
            } else if matches!(step, Err(FormatError::Stalled(_))) {
                _ = finding.set(false);
            }
            if finding.get() == Some(&false) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let deadline = Instant::now() + patience;
        while is_capture.get().is_none() && !piped.has_ended() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        Box::new(Self { stand_in, piped, is_capture })
    }

    fn has_given_way(&self) -> bool {
        self.is_capture.get() == Some(&true)
    }

    fn current(&mut self) -> &mut dyn Source {
        if self.has_given_way() { &mut self.piped } else { &mut *self.stand_in }
    }
}

impl Source for StandIn {
    fn poll(&mut self) -> Vec<Arrival> {
        self.current().poll()
    }

    fn status(&self) -> SourceStatus {
        if self.has_given_way() { self.piped.status() } else { self.stand_in.status() }
    }

    fn steer(&mut self, command: SourceCommand) -> Result<()> {
        self.current().steer(command)
    }
}
