//! Nexmon CSI. The firmware sends one datagram per core and stream, which are joined into one frame.

pub(crate) mod packet;
pub(crate) mod pcap;

use std::collections::VecDeque;

use tlpha_csi::Frame;

use self::packet::Packet;
use crate::{FormatError, NexmonChip, ReadOptions, Report, context::Context, mac::Sender, tones::SPACING_HZ};

/// The datagrams of one packet come within a millisecond; a busy host may stamp them further apart.
const JOIN_WINDOW_S: f64 = 0.1;

/// The datagrams of one received packet, so far.
struct Group {
    origin: packet::Origin,
    time_s: f64,
    /// One bit for each core and stream.
    chains: u64,
}

#[derive(Default)]
struct Joiner {
    /// A frame is given as soon as it seems complete, and not only when the next one starts.
    live: bool,
    group: Option<Group>,
    /// Empty once the group's frame has been given.
    packets: Vec<Packet>,
    /// The chains of the last group that another followed.
    expected_chains: Option<u64>,
    ready: VecDeque<Frame>,
}

impl Joiner {
    fn push(&mut self, datagram: &[u8], time_s: f64, context: &mut Context) -> Result<(), FormatError> {
        let packet = match Packet::decode(datagram, &context.options) {
            Ok(packet) => packet,
            Err(reason) => {
                context.report.skip(reason);
                return Ok(());
            }
        };
        let chain = 1 << packet.chain;
        let joins = |group: &&mut Group| {
            group.origin == packet.origin && group.chains & chain == 0 && (time_s - group.time_s).abs() < JOIN_WINDOW_S
        };
        let chains = if let Some(group) = self.group.as_mut().filter(joins).filter(|_| !context.options.raw) {
            group.chains |= chain;
            if self.packets.is_empty() {
                context.report.skip("core or stream that came after its frame");
                return Ok(());
            }
            group.chains
        } else {
            self.finish(context)?;
            let last = self.group.replace(Group { origin: packet.origin, time_s, chains: chain });
            // A lost datagram must not lower what is waited for.
            self.expected_chains = last.map(|last| last.chains | self.expected_chains.unwrap_or(0));
            chain
        };
        let one_antenna = matches!(packet.chip, NexmonChip::Bcm4339 | NexmonChip::Bcm43455c0);
        self.packets.push(packet);
        if self.live && self.expected_chains.map_or(one_antenna, |expected| chains == expected) {
            self.finish(context)?;
        }
        Ok(())
    }

    fn finish(&mut self, context: &mut Context) -> Result<(), FormatError> {
        let Some(group) = self.group.as_ref().filter(|_| !self.packets.is_empty()) else { return Ok(()) };
        let cores_by_stream = group.chains.to_le_bytes();
        let rx = cores_by_stream.iter().fold(0, |all, cores| all | cores).count_ones() as usize;
        let tx = cores_by_stream.iter().filter(|&&cores| cores != 0).count();
        if rx * tx != self.packets.len() {
            self.packets.clear();
            context.report.skip("frame with a core or stream missing");
            return Ok(());
        }
        self.packets.sort_unstable_by_key(|packet| packet.chain);
        let mut packets = self.packets.drain(..);
        let mut first = packets.next().expect("the group has a packet");
        packets.for_each(|packet| first.values.extend(packet.values));
        let layout = context.layout(first.subcarriers, Some(SPACING_HZ), rx, tx)?;
        let sender = Sender { mac: group.origin.mac, sequence: Some(group.origin.sequence_control >> 4) };
        let frame = context.frame(group.time_s, Some(sender), layout, first.values);
        self.ready.push_back(Frame { rssi_dbm: first.rssi_dbm, ..frame });
        Ok(())
    }
}

/// Turns the payloads of Nexmon's UDP datagrams into frames.
///
/// A frame comes with its last datagram. Only the first frame of a chip with several cores waits, for the next
/// packet or for [`flush`](Self::flush), since nothing says how many datagrams to expect.
pub struct NexmonDecoder {
    joiner: Joiner,
    context: Context,
}

impl NexmonDecoder {
    pub fn new(options: &ReadOptions) -> Self {
        Self { joiner: Joiner { live: true, ..Joiner::default() }, context: Context::new("", options) }
    }

    /// Gives the frames that `datagram`, received at `time_s`, completes. Anything else is counted in the report.
    pub fn push(&mut self, datagram: &[u8], time_s: f64) -> Result<Vec<Frame>, FormatError> {
        self.joiner.push(datagram, time_s, &mut self.context)?;
        Ok(self.joiner.ready.drain(..).collect())
    }

    /// Gives the frame that is waiting for more datagrams. Call it when none has come for a while.
    pub fn flush(&mut self) -> Result<Option<Frame>, FormatError> {
        self.joiner.finish(&mut self.context)?;
        Ok(self.joiner.ready.pop_front())
    }

    pub fn report(&self) -> &Report {
        &self.context.report
    }
}
