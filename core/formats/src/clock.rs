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
