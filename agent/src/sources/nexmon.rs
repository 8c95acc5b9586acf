//! Nexmon's datagrams, on a UDP address that the user gives.

use std::{
    io::ErrorKind,
    net::{SocketAddr, UdpSocket},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use tlpha_core::formats::{FormatError, NexmonChip, NexmonDecoder, ReadOptions};

use super::{
    Source,
    feed::{Feed, Outlet},
    meter::now_s,
};

/// After this long without a datagram, a frame that waited for more is complete.
const PAUSE: Duration = Duration::from_millis(100);
const LARGEST_DATAGRAM_BYTES: usize = 1 << 16;
const HINT: &str = "No CSI arrives. Check that nexutil has set the channel, and that OFDM frames are sent on it. \
    Many Nexmon builds reach no socket: pipe `tcpdump -U -w - udp port 5500` into tlpha instead.";

#[derive(clap::Args)]
pub struct Options {
    /// It has no default, since whoever can reach it can send frames.
    #[arg(value_name = "ADDRESS:PORT")]
    address: SocketAddr,
    #[command(flatten)]
    chip: Chip,
}

#[derive(Default, clap::Args)]
pub struct Chip {
    #[arg(long)]
    nexmon_chip: Option<NexmonChip>,
}

impl Chip {
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions { nexmon_chip: self.nexmon_chip, ..ReadOptions::default() }
    }
}

pub fn open(Options { address, chip }: Options) -> Result<Box<dyn Source>> {
    let socket = UdpSocket::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    socket.set_read_timeout(Some(PAUSE))?;
    let name = format!("nexmon:{}", socket.local_addr()?);
    Ok(Box::new(Feed::start(name, HINT, move |outlet| {
        let (mut decoder, mut buffer) = (NexmonDecoder::new(&chip.read_options()), vec![0; LARGEST_DATAGRAM_BYTES]);
        loop {
            if let Err(error) = take_datagram(&socket, &mut buffer, &mut decoder, outlet) {
                outlet.complain(format!("Cannot read a datagram: {error}."));
                thread::sleep(PAUSE);
            }
        }
    })))
}

fn take_datagram(
    socket: &UdpSocket,
    buffer: &mut [u8],
    decoder: &mut NexmonDecoder,
    outlet: &Outlet,
) -> Result<(), FormatError> {
    let frames = match socket.recv(buffer) {
        Ok(length) => decoder.push(&buffer[..length], now_s())?,
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {
            decoder.flush()?.into_iter().collect()
        }
        Err(error) => return Err(error.into()),
    };
    frames.into_iter().for_each(|frame| _ = outlet.send(frame));
    let (skipped, mut state) = (&decoder.report().skipped, outlet.state());
    if state.skipped != *skipped {
        state.skipped = skipped.clone();
    }
    Ok(())
}
