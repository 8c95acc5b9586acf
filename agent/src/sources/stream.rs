//! Frames out of a stream of bytes: a serial port or a pipe.

use std::{
    io::{self, Read},
    ops::ControlFlow,
};

use tlpha_core::{
    csi::{Frame, UpperLayer},
    formats::{Capture, FormatError, ReadOptions, open_stream},
};

use super::{feed::Outlet, meter::StreamClock};

/// Times out once after every read. The decoder then returns, and its counts can be shown before the next read blocks.
struct Stepwise<R> {
    input: R,
    has_read: bool,
}

impl<R: Read> Read for Stepwise<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.has_read = !self.has_read;
        if self.has_read { self.input.read(buffer) } else { Err(io::ErrorKind::TimedOut.into()) }
    }
}

pub type Step = Result<Frame, FormatError>;

/// Passes on the frames of `input` until it ends, or until `watch` breaks off. `watch` sees every step first.
pub fn relay(
    input: impl Read + Send + 'static,
    options: &ReadOptions,
    outlet: &Outlet,
    mut watch: impl FnMut(&Capture, &Step) -> ControlFlow<()>,
) -> Result<(), FormatError> {
    let mut capture = open_stream(Stepwise { input, has_read: false }, "stream", options);
    let (mut clock, skipped_before) = (StreamClock::default(), outlet.state().skipped.clone());
    let show_skipped = |capture: &Capture| {
        let mut skipped = skipped_before.clone();
        capture
            .report()
            .skipped
            .iter()
            .for_each(|(reason, count)| *skipped.entry(reason.clone()).or_default() += count);
        outlet.state().skipped = skipped;
    };
    while let Some(step) = capture.next() {
        if watch(&capture, &step).is_break() {
            break;
        }
        match step {
            Ok(frame) => {
                outlet.send(Frame { time_s: clock.place(frame.time_s), upper: UpperLayer::Absent, ..frame });
            }
            Err(error) => {
                show_skipped(&capture);
                if !error.is_transient() {
                    return Err(error);
                } else if matches!(error, FormatError::Stalled(_)) {
                    outlet.complain(format!("No frames: {error}."));
                }
            }
        }
    }
    show_skipped(&capture);
    Ok(())
}
