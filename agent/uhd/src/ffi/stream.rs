//! A streamer: samples in or out, on all its channels at once.

use std::{
    ffi::{c_int, c_void},
    sync::Arc,
};

use num_complex::Complex32;

use super::{
    Device, Owned, RadioTime,
    api::{Direction, Status, StreamArgs, StreamCommand},
    call, check_global,
    device::control_lock,
};
use crate::UhdError;

const START_CONTINUOUS: c_int = b'a' as c_int;
const STOP_CONTINUOUS: c_int = b'o' as c_int;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Timeout,
    LateCommand,
    /// The radio expected another command, and has stopped.
    BrokenChain,
    Overflow,
    /// A packet was dropped on the link, or was unusable, or the channels could not be aligned.
    LostPacket,
}

pub struct Received {
    pub samples: usize,
    /// Of the first sample.
    pub time: Option<RadioTime>,
    pub fault: Option<Fault>,
}

pub enum TransmitEvent {
    Underflow,
    Late,
    LostPacket,
    Other,
}

pub struct Stream {
    // Declared before the device, so that it is freed first.
    streamer: Owned,
    direction: Direction,
    channels: usize,
    pub device: Arc<Device>,
}

impl Stream {
    pub fn open(device: Arc<Device>, direction: Direction, channels: &[usize]) -> Result<Self, UhdError> {
        let (c, action) = (device.api.directed(direction), "open the stream");
        let streamer = Owned::make(device.api, action, c.xx_streamer_free, |out| call!(c, xx_streamer_make(out)))?;
        let mut args = StreamArgs {
            cpu_format: c"fc32".as_ptr(),
            otw_format: c"sc16".as_ptr(),
            args: c"".as_ptr(),
            channel_list: channels.as_ptr(),
            n_channels: channels.len() as c_int,
        };
        let status = {
            let _control = control_lock();
            call!(c, usrp_get_xx_stream(device.handle(), &mut args, streamer.handle))
        };
        let stream = Self { streamer, direction, channels: channels.len(), device };
        stream.check(action, status)?;
        Ok(stream)
    }

    fn check(&self, action: &'static str, status: Status) -> Result<(), UhdError> {
        self.streamer.check(self.device.api.directed(self.direction).xx_streamer_last_error, action, status)
    }

    /// Starts receiving at a time, or with `None` stops at once.
    pub fn command(&mut self, start: Option<RadioTime>) -> Result<(), UhdError> {
        assert!(self.direction == Direction::Receive);
        let time = start.unwrap_or_default();
        let command = StreamCommand {
            stream_mode: if start.is_some() { START_CONTINUOUS } else { STOP_CONTINUOUS },
            num_samps: 0,
            stream_now: start.is_none(),
            time_spec_full_secs: time.seconds,
            time_spec_frac_secs: time.fraction,
        };
        let status = call!(self.device.api.common, rx_streamer_issue_stream_cmd(self.streamer.handle, &command));
        self.check("start or stop the stream", status)
    }

    /// Fills the start of each channel's buffer.
    pub fn receive(&mut self, buffers: &mut [Vec<Complex32>], timeout_s: f64) -> Result<Received, UhdError> {
        assert!(self.direction == Direction::Receive && buffers.len() == self.channels);
        let (api, c, action) = (self.device.api, &self.device.api.common, "receive (is the radio still connected?)");
        let room = buffers.iter().map(Vec::len).min().unwrap_or(0);
        let mut pointers: Vec<*mut c_void> = buffers.iter_mut().map(|buffer| buffer.as_mut_ptr().cast()).collect();
        let mut metadata = Owned::make(api, action, c.rx_metadata_free, |out| call!(c, rx_metadata_make(out)))?;
        let (streamer, out, mut samples) = (self.streamer.handle, pointers.as_mut_ptr(), 0);
        self.check(
            action,
            call!(c, rx_streamer_recv(streamer, out, room, &mut metadata.handle, timeout_s, false, &mut samples)),
        )?;

        let (mut code, mut out_of_sequence, mut timed, mut time) = (0, false, false, RadioTime::default());
        let status = call!(c, rx_metadata_error_code(metadata.handle, &mut code))
            | call!(c, rx_metadata_out_of_sequence(metadata.handle, &mut out_of_sequence))
            | call!(c, rx_metadata_has_time_spec(metadata.handle, &mut timed))
            | call!(c, rx_metadata_time_spec(metadata.handle, &mut time.seconds, &mut time.fraction));
        check_global(api, action, status)?;
        let fault = match code {
            0x0 => None,
            0x1 => Some(Fault::Timeout),
            0x2 => Some(Fault::LateCommand),
            0x4 => Some(Fault::BrokenChain),
            0x8 if !out_of_sequence => Some(Fault::Overflow),
            _ => Some(Fault::LostPacket),
        };
        Ok(Received { samples, time: timed.then_some(time), fault })
    }

    /// Sends one whole burst at `time`, and returns how many samples of each channel the radio took.
    pub fn send(&mut self, burst: &[Vec<Complex32>], time: RadioTime, timeout_s: f64) -> Result<usize, UhdError> {
        assert!(self.direction == Direction::Transmit && burst.len() == self.channels);
        let (api, c, action) = (self.device.api, &self.device.api.common, "transmit (is the radio still connected?)");
        let length = burst.iter().map(Vec::len).min().unwrap_or(0);
        let mut pointers: Vec<*const c_void> = burst.iter().map(|samples| samples.as_ptr().cast()).collect();
        let make = |out| call!(c, tx_metadata_make(out, true, time.seconds, time.fraction, true, true));
        let mut metadata = Owned::make(api, action, c.tx_metadata_free, make)?;
        let (streamer, samples, mut sent) = (self.streamer.handle, pointers.as_mut_ptr(), 0);
        self.check(
            action,
            call!(c, tx_streamer_send(streamer, samples, length, &mut metadata.handle, timeout_s, &mut sent)),
        )?;
        Ok(sent)
    }

    /// What the radio has reported about earlier bursts, if anything.
    pub fn transmit_event(&mut self) -> Result<Option<TransmitEvent>, UhdError> {
        assert!(self.direction == Direction::Transmit);
        let (api, c, action) = (self.device.api, &self.device.api.common, "read the transmitter's reports");
        let mut metadata = Owned::make(api, action, c.async_metadata_free, |out| call!(c, async_metadata_make(out)))?;
        let (mut present, mut code) = (false, 0);
        self.check(
            action,
            call!(c, tx_streamer_recv_async_msg(self.streamer.handle, &mut metadata.handle, 0.0, &mut present)),
        )?;
        if !present {
            return Ok(None);
        }
        check_global(api, action, call!(c, async_metadata_event_code(metadata.handle, &mut code)))?;
        Ok(Some(match code {
            0x02 | 0x10 => TransmitEvent::Underflow,
            0x04 | 0x20 => TransmitEvent::LostPacket,
            0x08 => TransmitEvent::Late,
            _ => TransmitEvent::Other,
        }))
    }
}
