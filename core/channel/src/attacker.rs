//! When each kind of attacker sends, and what its signal looks like.

use rand::RngExt;
use tlpha_csi::{
    Complex32, Layout,
    protocol::AttackKind,
    random::{Generator, complex_normal},
};

use crate::medium::Link;

const BURST_FRAMES: std::ops::RangeInclusive<u32> = 10..=40;

pub struct Attacker {
    pub kind: AttackKind,
    pub link: Box<dyn Link>,
    pub random: Generator,
    start_s: f64,
    bursting: bool,
    /// Until a burst, or the pause after one, ends.
    frames_left: u32,
}

/// Who is heard in one frame interval.
pub struct Turn {
    pub victim: bool,
    pub attacker: bool,
}

impl Attacker {
    pub fn new(kind: AttackKind, link: Box<dyn Link>, random: Generator, start_s: f64) -> Self {
        Self { kind, link, random, start_s, bursting: false, frames_left: 0 }
    }

    pub fn turn(&mut self, time_s: f64) -> Turn {
        match self.kind {
            AttackKind::Bursts => {
                if self.frames_left == 0 {
                    self.bursting = !self.bursting;
                    self.frames_left = self.random.random_range(BURST_FRAMES) * if self.bursting { 1 } else { 2 };
                }
                self.frames_left -= 1;
                Turn { victim: !self.bursting, attacker: self.bursting }
            }
            AttackKind::Takeover { silence_s } => Turn { victim: false, attacker: time_s >= self.start_s + silence_s },
            AttackKind::Relay | AttackKind::Poisoner { .. } => Turn { victim: false, attacker: true },
            _ => Turn { victim: true, attacker: true },
        }
    }

    /// The receiver's estimate of the attacker's frame, without noise.
    pub fn estimate(&mut self, victim: &dyn Link, layout: &Layout, time_s: f64) -> Vec<Complex32> {
        let mut own = self.link.estimate(time_s, &mut self.random);
        match self.kind {
            AttackKind::Mimic { estimate_snr_db } => {
                let mut target = victim.estimate(time_s, &mut self.random);
                let error = 10f32.powf(-estimate_snr_db / 20.0);
                target.iter_mut().for_each(|value| *value += complex_normal(&mut self.random) * error);
                precode(&mut own, &target, layout);
            }
            AttackKind::Poisoner { duration_s } => {
                let share = ((time_s - self.start_s) / duration_s).min(1.0) as f32;
                for (value, copy) in own.iter_mut().zip(victim.estimate(time_s, &mut self.random)) {
                    *value = *value * share + copy * (1.0 - share);
                }
            }
            _ => {}
        }
        own
    }
}

/// One weight per subcarrier and transmit antenna, fitted by least squares over the receive antennas.
/// So a mimic can match one receive antenna exactly, and several only in part.
fn precode(own: &mut [Complex32], target: &[Complex32], layout: &Layout) {
    let subcarriers = layout.subcarriers().len();
    let block = subcarriers * layout.rx();
    for (own, target) in own.chunks_exact_mut(block).zip(target.chunks_exact(block)) {
        for position in 0..subcarriers {
            let antennas = || (position..block).step_by(subcarriers);
            let overlap: Complex32 = antennas().map(|at| own[at].conj() * target[at]).sum();
            let weight = overlap / antennas().map(|at| own[at].norm_sqr()).sum::<f32>().max(f32::EPSILON);
            antennas().for_each(|at| own[at] *= weight);
        }
    }
}
