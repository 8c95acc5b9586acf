//! MAC addresses, and the sender named in an 802.11 header.

use crate::input::{Endian::Little, field};

#[derive(Clone, Copy)]
pub(crate) struct Sender {
    pub mac: [u8; 6],
    pub sequence: Option<u16>,
}

/// The transmitter of the packet that starts with `header`. Acknowledgements and CTS packets name none.
pub(crate) fn sender(header: &[u8]) -> Option<Sender> {
    const CONTROL: u8 = 0x04;
    const WITHOUT_SENDER: [u8; 3] = [0x74, 0xC4, 0xD4];
    if header.len() < 16 || WITHOUT_SENDER.contains(&header[0]) {
        return None;
    }
    let (mut mac, is_control) = (field(header, 10), header[0] & 0x0C == CONTROL);
    // In control frames the group bit only signals bandwidth.
    mac[0] &= !u8::from(is_control);
    Some(Sender { mac, sequence: (header.len() >= 24 && !is_control).then(|| Little.u16(header, 22) >> 4) })
}

/// Six hexadecimal pairs, between colons or hyphens.
pub fn parse(text: &[u8]) -> Option<[u8; 6]> {
    let text: &[u8; 17] = text.try_into().ok()?;
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut mac = [0; 6];
    for (byte, group) in mac.iter_mut().zip(text.chunks(3)) {
        if !matches!(group.get(2), None | Some(b':' | b'-')) {
            return None;
        }
        *byte = (digit(group[0])? * 16 + digit(group[1])?) as u8;
    }
    Some(mac)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_to_send_that_signals_bandwidth_keeps_its_sender() {
        let header = [&[0xB4, 0, 0, 0][..], &[9; 6], &[3; 6]].concat();
        assert_eq!(sender(&header).unwrap().mac, [2, 3, 3, 3, 3, 3]);
    }
}
