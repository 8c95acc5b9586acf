//! As much of the MAC layer as it takes to name a packet's sender.

use crate::ofdm::bits;

const DELIMITER_BYTES: usize = 4;
const DELIMITER_SIGNATURE: u8 = b'N';
const MAX_SUBFRAME_BYTES: usize = 4095;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sender {
    pub address: [u8; 6],
    /// Control frames have none.
    pub sequence: Option<u16>,
}

/// The transmitter address of an MPDU, given with its checksum. ACK and CTS have none.
pub fn sender(mpdu: &[u8]) -> Option<Sender> {
    let body = mpdu.get(..mpdu.len().checked_sub(bits::CHECKSUM_BYTES)?)?;
    let mut address = *body.get(10..)?.first_chunk()?;
    let (version, kind, subtype) = (body[0] & 3, body[0] >> 2 & 3, body[0] >> 4);
    match (version, kind, subtype) {
        // Management and data.
        (0, 0 | 2, _) => {
            Some(Sender { address, sequence: Some(u16::from_le_bytes(*body.get(22..)?.first_chunk()?) >> 4) })
        }
        // Trigger, report poll, NDP announcement, block ack and its request, PS-Poll, RTS, CF-End.
        (0, 1, 2 | 4 | 5 | 8..=11 | 14 | 15) => {
            // In control frames the group bit only signals bandwidth.
            address[0] &= !1;
            Some(Sender { address, sequence: None })
        }
        _ => None,
    }
}

/// A broadcast data MPDU with its checksum.
pub fn data_mpdu(sender: [u8; 6], sequence: u16, payload: &[u8]) -> Vec<u8> {
    bits::with_checksum(
        &[&[0x08, 0, 0, 0], &[0xff; 6][..], &sender, &sender, &(sequence << 4).to_le_bytes(), payload].concat(),
    )
}

fn delimiter(header: [u8; 2]) -> [u8; DELIMITER_BYTES] {
    [header[0], header[1], bits::crc8(bits::of_bytes(&header)), DELIMITER_SIGNATURE]
}

/// An A-MPDU. `None` if an MPDU is longer than a delimiter can say.
pub fn aggregate(mpdus: &[Vec<u8>]) -> Option<Vec<u8>> {
    let mut psdu = Vec::new();
    for mpdu in mpdus {
        let length = (mpdu.len() <= MAX_SUBFRAME_BYTES).then_some(mpdu.len() as u16)?;
        psdu.resize(psdu.len().next_multiple_of(DELIMITER_BYTES), 0);
        psdu.extend(delimiter((length << 4).to_le_bytes()));
        psdu.extend(mpdu);
    }
    Some(psdu)
}

/// The MPDUs with a good checksum, and how many had a bad one. After damage, the next delimiter is searched for.
pub(super) fn split(psdu: &[u8], aggregated: bool) -> (Vec<Vec<u8>>, usize) {
    if !aggregated {
        return if bits::checked_body(psdu).is_some() { (vec![psdu.to_vec()], 0) } else { (Vec::new(), 1) };
    }
    let (mut intact, mut damaged, mut rest) = (Vec::new(), 0, psdu);
    while let Some((&found, after)) = rest.split_first_chunk::<DELIMITER_BYTES>() {
        rest = after;
        let length = usize::from(u16::from_le_bytes([found[0], found[1]]) >> 4);
        if found[3] != DELIMITER_SIGNATURE || length == 0 || found != delimiter([found[0], found[1]]) {
            continue;
        }
        let Some(mpdu) = after.get(..length) else { continue };
        // A damaged MPDU is skipped whole too: its payload could be made to look like a subframe from anyone.
        match bits::checked_body(mpdu) {
            Some(_) => intact.push(mpdu.to_vec()),
            None => damaged += 1,
        }
        rest = after.get(length.next_multiple_of(DELIMITER_BYTES)..).unwrap_or_default();
    }
    (intact, damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_intact_subframe_is_found_after_damage() {
        let mpdus: Vec<_> = (0..3).map(|sequence| data_mpdu([2; 6], sequence, &[7; 33])).collect();
        let mut psdu = aggregate(&mpdus).unwrap();
        assert_eq!(split(&psdu, true), (mpdus.clone(), 0));
        psdu[0] ^= 0x40;
        psdu[100] ^= 1;
        assert_eq!(split(&psdu, true), (vec![mpdus[2].clone()], 1));
    }

    #[test]
    fn only_frames_with_a_transmitter_address_have_a_sender() {
        let control = |first: u8, addresses: &[u8]| bits::with_checksum(&[&[first, 0, 0, 0], addresses].concat());
        assert_eq!(sender(&data_mpdu([2; 6], 4095, &[])), Some(Sender { address: [2; 6], sequence: Some(4095) }));
        assert_eq!(sender(&control(0xb4, &[3; 12])), Some(Sender { address: [2, 3, 3, 3, 3, 3], sequence: None }));
        assert_eq!(sender(&control(0xd4, &[3; 6])), None);
        assert_eq!(sender(&control(0xc4, &[3; 12])), None);
        assert_eq!(sender(&control(0x08, &[3; 12])), None);
        assert_eq!(sender(&[]), None);
    }
}
