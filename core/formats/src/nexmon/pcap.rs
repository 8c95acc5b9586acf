//! Nexmon's datagrams out of pcap and pcapng, passing over damage to the next packet.

use tlpha_csi::Frame;

use super::{Joiner, packet::NOT_NEXMON};
use crate::{
    FormatError,
    capture::Reader,
    context::{CUT_OFF, Context},
    input::{
        Endian::{self, Big, Little},
        Input,
    },
    limits::MAX_RECORD_BYTES,
};

const MICROSECOND_MAGIC: u32 = 0xA1B2_C3D4;
const NANOSECOND_MAGIC: u32 = 0xA1B2_3C4D;
const FILE_HEADER_BYTES: usize = 24;
const PACKET_HEADER_BYTES: usize = 16;
/// libpcap's own limit.
const MAX_PACKET_BYTES: u32 = 262_144;

const SECTION_BLOCK: u32 = 0x0A0D_0D0A;
const INTERFACE_BLOCK: u32 = 1;
const SIMPLE_PACKET_BLOCK: u32 = 3;
const PACKET_BLOCK: u32 = 6;
const SHORTEST_BLOCK_BYTES: usize = 12;
const BYTE_ORDER_MAGIC: u32 = 0x1A2B_3C4D;

fn order_of(bytes: &[u8], offset: usize, magics: &[u32]) -> Option<Endian> {
    [Little, Big].into_iter().find(|endian| bytes.len() >= offset + 4 && magics.contains(&endian.u32(bytes, offset)))
}

pub(crate) fn is_pcap(head: &[u8]) -> bool {
    order_of(head, 0, &[MICROSECOND_MAGIC, NANOSECOND_MAGIC]).is_some()
}

pub(crate) fn is_pcapng(head: &[u8]) -> bool {
    head.starts_with(&SECTION_BLOCK.to_le_bytes()) && order_of(head, 8, &[BYTE_ORDER_MAGIC]).is_some()
}

#[derive(Clone, Copy)]
struct Interface {
    link_type: u16,
    ticks_per_second: f64,
}

enum Container {
    /// A pcap whose header is still to come.
    Unopened,
    Pcap {
        endian: Endian,
        interface: Interface,
        snap_bytes: u32,
    },
    Pcapng {
        endian: Endian,
        interfaces: Vec<Interface>,
    },
}

pub(crate) struct PcapReader {
    input: Input,
    container: Container,
    joiner: Joiner,
}

impl PcapReader {
    pub fn new(input: Input, next_generation: bool) -> Self {
        let container = if next_generation {
            Container::Pcapng { endian: Little, interfaces: Vec::new() }
        } else {
            Container::Unopened
        };
        Self { joiner: Joiner { live: input.live, ..Joiner::default() }, input, container }
    }

    /// Takes one record of the container, and tells whether there was one.
    fn step(&mut self, context: &mut Context) -> Result<bool, FormatError> {
        let (link_type, time_s, packet) = match &mut self.container {
            Container::Unopened => {
                let head = self.input.peek(FILE_HEADER_BYTES)?;
                let endian = order_of(head, 0, &[MICROSECOND_MAGIC, NANOSECOND_MAGIC]);
                let Some(endian) = endian.filter(|_| head.len() >= FILE_HEADER_BYTES) else {
                    return Err(FormatError::Damaged("the pcap header is cut off".into()));
                };
                let ticks_per_second = if endian.u32(head, 0) == MICROSECOND_MAGIC { 1e6 } else { 1e9 };
                let interface = Interface { link_type: endian.u32(head, 20) as u16, ticks_per_second };
                self.container = Container::Pcap { endian, interface, snap_bytes: endian.u32(head, 16) };
                self.input.advance(FILE_HEADER_BYTES);
                return Ok(true);
            }
            &mut Container::Pcap { endian, interface, snap_bytes } => {
                let measure = |head: &[u8]| {
                    let [ticks, captured, original] = [4, 8, 12].map(|offset| endian.u32(head, offset));
                    let valid = f64::from(ticks) <= interface.ticks_per_second
                        && (10..=MAX_PACKET_BYTES).contains(&captured)
                        && (original.abs_diff(captured) <= 8 || captured == snap_bytes);
                    valid.then(|| PACKET_HEADER_BYTES + captured as usize)
                };
                let Some(record) = self.input.record(PACKET_HEADER_BYTES, measure, &mut context.report)? else {
                    return Ok(false);
                };
                let [seconds, ticks] = [0, 4].map(|offset| f64::from(endian.u32(record, offset)));
                (interface.link_type, seconds + ticks / interface.ticks_per_second, &record[PACKET_HEADER_BYTES..])
            }
            Container::Pcapng { endian, interfaces } => {
                let measure = |head: &[u8]| measure_block(head, *endian);
                let Some(block) = self.input.record(SHORTEST_BLOCK_BYTES, measure, &mut context.report)? else {
                    return Ok(false);
                };
                match packet_in_block(block, endian, interfaces) {
                    Ok(Some(packet)) => packet,
                    Ok(None) => return Ok(true),
                    Err(reason) => {
                        context.report.skip(reason);
                        return Ok(true);
                    }
                }
            }
        };
        match udp_payload(packet, link_type) {
            Ok(datagram) => self.joiner.push(datagram, time_s, context)?,
            Err(reason) => context.report.skip(reason),
        }
        Ok(true)
    }
}

impl Reader for PcapReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while self.joiner.ready.is_empty() {
            if !self.step(context)? {
                self.joiner.finish(context)?;
                break;
            }
        }
        Ok(self.joiner.ready.pop_front())
    }
}

fn measure_block(head: &[u8], endian: Endian) -> Option<usize> {
    let endian = match endian.u32(head, 0) {
        SECTION_BLOCK => order_of(head, 8, &[BYTE_ORDER_MAGIC])?,
        1..=10 | 0xBAD | 0x4000_0BAD => endian,
        _ => return None,
    };
    let length = endian.u32(head, 4) as usize;
    (length.is_multiple_of(4) && (SHORTEST_BLOCK_BYTES..=MAX_RECORD_BYTES).contains(&length)).then_some(length)
}

/// A packet's link type, time in seconds and bytes.
type Packet<'a> = (u16, f64, &'a [u8]);

fn packet_in_block<'a>(
    block: &'a [u8],
    endian: &mut Endian,
    interfaces: &mut Vec<Interface>,
) -> Result<Option<Packet<'a>>, &'static str> {
    const DAMAGED_BLOCK: &str = "damaged pcapng block";
    let body = &block[8..block.len() - 4];
    match endian.u32(block, 0) {
        SECTION_BLOCK => {
            *endian = order_of(block, 8, &[BYTE_ORDER_MAGIC]).ok_or(DAMAGED_BLOCK)?;
            interfaces.clear();
        }
        INTERFACE_BLOCK if body.len() >= 8 && interfaces.len() <= usize::from(u16::MAX) => {
            let ticks_per_second = ticks_per_second(&body[8..], *endian).unwrap_or(1e6);
            interfaces.push(Interface { link_type: endian.u16(body, 0), ticks_per_second });
        }
        PACKET_BLOCK if body.len() >= 20 => {
            let [interface, high, low, captured] = [0, 4, 8, 12].map(|offset| endian.u32(body, offset));
            let interface = interfaces.get(interface as usize).ok_or(DAMAGED_BLOCK)?;
            let time_s = (u64::from(high) << 32 | u64::from(low)) as f64 / interface.ticks_per_second;
            return Ok(Some((interface.link_type, time_s, body[20..].get(..captured as usize).ok_or(DAMAGED_BLOCK)?)));
        }
        INTERFACE_BLOCK | PACKET_BLOCK => return Err(DAMAGED_BLOCK),
        2 | SIMPLE_PACKET_BLOCK => return Err("packet in an obsolete or timeless pcapng block"),
        _ => {}
    }
    Ok(None)
}

/// The interface's `if_tsresol` option: a power of ten, or of two if its top bit is set.
fn ticks_per_second(mut options: &[u8], endian: Endian) -> Option<f64> {
    while options.len() > 4 {
        if endian.u16(options, 0) == 9 {
            return Some(f64::powi(if options[4] < 128 { 10.0 } else { 2.0 }, (options[4] & 127).into()));
        }
        options = options.get(4 + usize::from(endian.u16(options, 2)).next_multiple_of(4)..)?;
    }
    None
}

fn udp_payload(packet: &[u8], link_type: u16) -> Result<&[u8], &'static str> {
    const VLAN: [u8; 2] = [0x81, 0x00];
    const UDP: u8 = 17;
    let link_bytes = match link_type {
        // BSD loopback, Ethernet, raw IP, and the two forms of `tcpdump -i any`.
        0 | 108 => 4,
        1 if packet.get(12..14) == Some(&VLAN) => 18,
        1 => 14,
        12 | 101 | 228 => 0,
        113 => 16,
        276 => 20,
        105 | 127 => return Err("802.11 packet, which holds no CSI; capture Nexmon's UDP port 5500"),
        _ => return Err("packet of an unknown link type"),
    };
    let ip =
        packet.get(link_bytes..).filter(|ip| ip.len() >= 20 && ip[0] >> 4 == 4 && ip[9] == UDP).ok_or(NOT_NEXMON)?;
    let udp = ip.get(4 * usize::from(ip[0] & 15)..).filter(|udp| udp.len() >= 8).ok_or(NOT_NEXMON)?;
    // Some packets carry bytes beyond the UDP length.
    udp.get(8..Big.u16(udp, 4).into()).ok_or(CUT_OFF)
}
