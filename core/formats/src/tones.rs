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
