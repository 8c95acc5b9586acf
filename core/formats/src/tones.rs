//! Which subcarriers 802.11 fills, by frame format and width.

/// The spacing of 802.11a/g/n/ac. 802.11ax and be use a quarter of it.
pub(crate) const SPACING_HZ: f64 = 312_500.0;

/// The 30 subcarriers that 802.11n reports with a grouping of 2 at 20 MHz, and of 4 at 40 MHz.
pub(crate) const GROUPED_20: [i16; 30] = [
    -28, -26, -24, -22, -20, -18, -16, -14, -12, -10, -8, -6, -4, -2, -1, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23,
    25, 27, 28,
];
pub(crate) const GROUPED_40: [i16; 30] = [
    -58, -54, -50, -46, -42, -38, -34, -30, -26, -22, -18, -14, -10, -6, -2, 2, 6, 10, 14, 18, 22, 26, 30, 34, 38, 42,
    46, 50, 54, 58,
];

/// The subcarriers to keep of one stored chain: their indices, ascending, and where each is stored.
pub(crate) struct Selection {
    pub indices: Vec<i16>,
    pub positions: Vec<usize>,
}

impl Selection {
    /// `stored` gives the index of each stored value in turn.
    pub fn new(stored: impl IntoIterator<Item = i16>, keep: impl Fn(i16, usize) -> bool) -> Self {
        let mut kept: Vec<_> = stored.into_iter().zip(0..).filter(|&(index, position)| keep(index, position)).collect();
        kept.sort_unstable();
        let (indices, positions) = kept.into_iter().unzip();
        Self { indices, positions }
    }

    /// Everything as stored, numbered from 0.
    pub fn raw(count: usize) -> Self {
        Self::new((0..=i16::MAX).take(count), |_, _| true)
    }
}

/// 0 up to `highest`, then `lowest` up to -1.
pub(crate) fn fft_order(lowest: i16, highest: i16) -> impl Iterator<Item = i16> {
    (0..=highest).chain(lowest..0)
}

/// The filled subcarriers of one 802.11 format and width (IEEE 802.11-2020 and 802.11ax-2021).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TonePlan {
    /// Distances from the centre that are filled, on both sides.
    nearest: i16,
    farthest: i16,
    pilots: &'static [i16],
    /// At 160 MHz the pattern stands twice, centred this far to each side.
    halves_at: i16,
    pub spacing_hz: f64,
}

impl TonePlan {
    pub const LEGACY: Self = Self::new(1, 26, &[7, 21], SPACING_HZ);
    pub const HT20: Self = Self::new(1, 28, &[7, 21], SPACING_HZ);
    pub const HT40: Self = Self::new(2, 58, &[11, 25, 53], SPACING_HZ);
    pub const VHT80: Self = Self::new(2, 122, &[11, 39, 75, 103], SPACING_HZ);
    pub const VHT160: Self = Self { halves_at: 128, ..Self::VHT80 };
    pub const HE20: Self = Self::new(2, 122, &[22, 48, 90, 116], SPACING_HZ / 4.0);
    const HE40: Self = Self::new(3, 244, &[10, 36, 78, 104, 144, 170, 212, 238], SPACING_HZ / 4.0);
    const HE80: Self = Self::new(3, 500, &[24, 92, 158, 226, 266, 334, 400, 468], SPACING_HZ / 4.0);
    const HE160: Self = Self { halves_at: 512, ..Self::HE80 };

    const fn new(nearest: i16, farthest: i16, pilots: &'static [i16], spacing_hz: f64) -> Self {
        Self { nearest, farthest, pilots, halves_at: 0, spacing_hz }
    }

    /// `generation` is 0 for legacy, 1 for HT, 2 for VHT and 3 for HE.
    pub fn of(generation: u8, width_mhz: u16) -> Option<Self> {
        Some(match (generation, width_mhz) {
            (0, _) => Self::LEGACY,
            (1 | 2, 20) => Self::HT20,
            (1 | 2, 40) => Self::HT40,
            (2, 80) => Self::VHT80,
            (2, 160) => Self::VHT160,
            (3, 20) => Self::HE20,
            (3, 40) => Self::HE40,
            (3, 80) => Self::HE80,
            (3, 160) => Self::HE160,
            _ => return None,
        })
    }

    fn distance(self, index: i16) -> i16 {
        (index.abs() - self.halves_at).abs()
    }

    pub fn is_filled(self, index: i16) -> bool {
        (self.nearest..=self.farthest).contains(&self.distance(index))
    }

    pub fn is_pilot(self, index: i16) -> bool {
        self.pilots.contains(&self.distance(index))
    }

    /// Ascending.
    pub fn filled(self) -> impl Iterator<Item = i16> {
        let reach = self.halves_at + self.farthest;
        (-reach..=reach).filter(move |&index| self.is_filled(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans_have_the_standards_counts() {
        let counts = [(0, 20), (1, 20), (1, 40), (2, 80), (2, 160), (3, 20), (3, 40), (3, 80), (3, 160)].map(|key| {
            let plan = TonePlan::of(key.0, key.1).unwrap();
            (plan.filled().count(), plan.filled().filter(|&index| plan.is_pilot(index)).count())
        });
        let expected = [(52, 4), (56, 4), (114, 6), (242, 8), (484, 16), (242, 8), (484, 16), (996, 16), (1992, 32)];
        assert_eq!(counts, expected);
    }
}
