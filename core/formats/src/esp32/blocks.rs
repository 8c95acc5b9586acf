//! Which of an ESP32's pairs to keep, and their subcarriers. The tables follow ESP-IDF's Wi-Fi guide.

use crate::tones::{Selection, TonePlan, fft_order};

/// The hardware may overwrite the first four bytes with the packet's length, which a sender controls.
const JUNK_PAIRS: usize = 2;
const LEGACY_PAIRS: usize = 64;

/// The one training field that a frame is made of: the widest that the line holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block {
    first_pair: usize,
    lowest: i16,
    highest: i16,
    in_fft_order: bool,
    pub plan: TonePlan,
}

impl Block {
    /// ESP32, S2, S3 and C3: the legacy field, then the HT field, then a second one under STBC.
    pub fn classic(pairs: usize, secondary_channel: i64, forty_mhz: bool) -> Option<Self> {
        let in_fft_order = secondary_channel == 0;
        let (first_pair, lowest, highest, in_fft_order, plan) = match (pairs, forty_mhz) {
            (64, _) => (0, -32, 31, in_fft_order, TonePlan::LEGACY),
            (128 | 192, false) => (LEGACY_PAIRS, -32, 31, in_fft_order, TonePlan::HT20),
            (190, false) => (LEGACY_PAIRS, -32, 30, false, TonePlan::HT20),
            (188, false) => (LEGACY_PAIRS, -30, 31, false, TonePlan::HT20),
            // The legacy field is switched off.
            (128, true) => (0, -64, 63, true, TonePlan::HT40),
            (192, true) => (LEGACY_PAIRS, -64, 63, true, TonePlan::HT40),
            (306, true) => (LEGACY_PAIRS, -60, 60, true, TonePlan::HT40),
            _ => return None,
        };
        Some(Self { first_pair, lowest, highest, in_fft_order, plan })
    }

    /// C5 and C6: one field, or two under STBC. The C6 has no published table; its captures ascend.
    pub fn wifi_6(numbers: &[i16]) -> Option<Self> {
        let (lowest, highest, plan) = match numbers.len() / 2 {
            53 => (-26, 26, TonePlan::LEGACY),
            57 | 114 => (-28, 28, TonePlan::HT20),
            117 | 234 => (-58, 58, TonePlan::HT40),
            245 => (-122, 122, TonePlan::HE20),
            64 => (-32, 31, TonePlan::LEGACY),
            128 => (-64, 63, TonePlan::HT40),
            256 => (-128, 127, TonePlan::HE20),
            _ => return None,
        };
        // The C5's order depends on the secondary channel, which its lines leave out. The empty carrier shows it.
        let is_empty = |pair: usize| numbers[2 * pair..][..2] == [0, 0];
        let in_fft_order = lowest == -highest && (is_empty(0) || !is_empty(highest as usize));
        Some(Self { first_pair: 0, lowest, highest, in_fft_order, plan })
    }

    pub fn selection(self) -> Selection {
        let Self { first_pair, lowest, highest, plan, .. } = self;
        let field: Vec<i16> =
            if self.in_fft_order { fft_order(lowest, highest).collect() } else { (lowest..=highest).collect() };
        let stored = std::iter::repeat_n(0, first_pair).chain(field);
        Selection::new(stored, |index, position| plan.is_filled(index) && position >= JUNK_PAIRS)
    }
}
