//! How many times faster than real time each receiver runs on one core.
//!
//! `cargo run --release -p tlpha-phy --example realtime`

use std::time::Instant;

use tlpha_phy::{
    PhyError, ReceiverChoice, Workload,
    sounder::{Estimator, SounderSettings},
};

/// The best run counts, since other work on the machine only ever slows one down.
const RUNS: usize = 30;

fn measure(name: &str, workload: &Workload) {
    let (mut best_s, mut frames) = (f64::INFINITY, 0);
    for _ in 0..RUNS {
        let start = Instant::now();
        frames = workload.run().frames;
        best_s = best_s.min(start.elapsed().as_secs_f64());
    }
    let factor = workload.duration_s() / best_s;
    println!(
        "| {name} | {:.0} | {factor:.1}x | {frames} of {} |",
        factor * workload.sample_rate_hz() / 1e6,
        workload.packets
    );
}

fn main() -> Result<(), PhyError> {
    println!("| case | MS/s | real time | decoded |\n|---|---|---|---|");
    for (antennas, bytes) in [(1, 1500), (1, 100), (2, 1500)] {
        measure(&format!("Wi-Fi, {antennas} rx, {bytes}-byte payloads"), &Workload::wifi(antennas, bytes)?);
    }
    for (antennas, sample_rate_hz) in [(2, 20e6), (8, 2e6)] {
        let choice = ReceiverChoice::Sounder(SounderSettings { sample_rate_hz, estimator: Estimator::Denoised });
        let name = format!("sounder, {antennas} x {antennas} at {} MS/s, denoised", sample_rate_hz / 1e6);
        measure(&name, &Workload::new(choice, antennas)?);
    }
    Ok(())
}
