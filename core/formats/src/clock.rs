//! The times in captures, as seconds.

use crate::Report;

/// The years 2001 to 2286.
const UNIX_TIMES_S: std::ops::Range<f64> = 1e9..1e10;

/// `time` in seconds, if it is a Unix time in seconds, milliseconds, microseconds or nanoseconds.
pub(crate) fn unix_time_s(time: f64) -> Option<f64> {
    [1.0, 1e3, 1e6, 1e9].into_iter().map(|per_second| time / per_second).find(|time_s| UNIX_TIMES_S.contains(time_s))
}

/// A time that should be in seconds. Loggers often write Unix time in a finer unit, which its size gives away.
pub(crate) fn stated_time_s(time: f64, report: &mut Report) -> f64 {
    let Some(time_s) = unix_time_s(time).filter(|&time_s| time_s != time) else { return time };
    report.note("the times are too large for seconds, so they are taken as Unix time in ms, µs or ns");
    time_s
}

/// Turns a 32-bit microsecond counter, which wraps every 72 minutes, into seconds.
#[derive(Default)]
pub(crate) struct WrappingClock {
    last_us: Option<i64>,
}

impl WrappingClock {
    /// Takes the shorter way round, so a restart stays a step and is not mistaken for steady time.
    pub fn seconds(&mut self, counter_us: u32) -> f64 {
        let step_from = |last_us: i64| last_us + i64::from(counter_us.wrapping_sub(last_us as u32) as i32);
        *self.last_us.insert(self.last_us.map_or(i64::from(counter_us), step_from)) as f64 / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unwraps_but_keeps_a_backward_step() {
        let mut clock = WrappingClock::default();
        let times = [u32::MAX - 999_999, 1_000_000, 500_000].map(|counter_us| clock.seconds(counter_us));
        assert_eq!(times, [4293.967296, 4295.967296, 4295.467296]);
    }
}
