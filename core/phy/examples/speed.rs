//! How many times faster than real time each receiver runs on one core.
//!
//! `cargo run --release -p tlpha-phy --example speed`

use std::time::Instant;

use tlpha_csi::{DeviceId, random};
use tlpha_phy::{
    PhyError, ReceiverChoice,
    air::{Air, Link, LinkSettings},
    sounder::{self, Estimator, SounderSettings},
    upper::{Key, Verifier},
    wifi::{self, Format, mac},
};

const BLOCK_SAMPLES: usize = 8192;
/// The best run counts, since other work on the machine only ever slows one down.
const RUNS: usize = 30;
const KEY: Key = Key([1; 32]);
const ID: &str = "sensor";

/// 30 ms of a half-busy channel, with equal airtime at 6, 24 and 54 Mb/s.
fn wifi_traffic(antennas: usize, bytes: usize) -> Result<(Air, usize), PhyError> {
    let link = Link::draw(LinkSettings { carrier_hz: 5.8e9, offset_ppm: 20.0, rx: antennas, ..Default::default() }, 1)?;
    let (mut air, mut generator, mut sent) = (Air::new(antennas, 32.0, 1), random::generator(1, 2), 0);
    for rate_mbps in [6, 24, 54] {
        let end = air.samples[0].len() + 200_000;
        while air.samples[0].len() < end {
            let payload: Vec<u8> = (28..bytes).map(|_| random::index(&mut generator, 256) as u8).collect();
            let packet =
                wifi::transmit(Format::Legacy { rate_mbps }, &mac::data_mpdu([2; 6], 0, &payload), sent as u8)?;
            let slot = 2 * packet.len();
            let taken = air.send(&link, &[packet]);
            air.idle(slot - taken);
            sent += 1;
        }
    }
    Ok((air, sent))
}

/// 50 ms at 100 bursts a second.
fn sounder_traffic(antennas: usize, sample_rate_hz: f64) -> Result<(Air, usize), PhyError> {
    let settings = LinkSettings { sample_rate_hz, offset_ppm: 20.0, rx: antennas, tx: antennas, ..Default::default() };
    let (link, mut air, id) = (Link::draw(settings, 1)?, Air::new(antennas, 20.0, 1), DeviceId::from(ID));
    for counter in 0..5 {
        let taken = air.send(&link, &sounder::transmit(&id, &KEY.sign(&id, counter), antennas)?);
        air.idle((sample_rate_hz / 100.0) as usize - taken);
    }
    Ok((air, 5))
}

fn measure(name: &str, choice: ReceiverChoice, (air, sent): (Air, usize)) -> Result<(), PhyError> {
    let (length, mut best_s, mut frames) = (air.samples[0].len(), f64::INFINITY, 0);
    for _ in 0..RUNS {
        let (mut receiver, mut keys) = (choice.build(air.samples.len())?, Verifier::default());
        keys.insert(ID.into(), KEY, None);
        let start = Instant::now();
        for from in (0..length).step_by(BLOCK_SAMPLES) {
            let block: Vec<_> =
                air.samples.iter().map(|antenna| &antenna[from..length.min(from + BLOCK_SAMPLES)]).collect();
            receiver.push(&block, Some(&mut keys));
        }
        receiver.finish(Some(&mut keys));
        (best_s, frames) = (best_s.min(start.elapsed().as_secs_f64()), receiver.health().frames);
    }
    let rate_hz = length as f64 / best_s;
    println!("| {name} | {:.0} | {:.1}x | {frames} of {sent} |", rate_hz / 1e6, rate_hz / choice.sample_rate_hz());
    Ok(())
}

fn main() -> Result<(), PhyError> {
    println!("| case | MS/s | real time | decoded |\n|---|---|---|---|");
    for (antennas, bytes) in [(1, 1500), (1, 100), (2, 1500)] {
        measure(
            &format!("Wi-Fi, {antennas} rx, {bytes}-byte packets"),
            ReceiverChoice::Wifi,
            wifi_traffic(antennas, bytes)?,
        )?;
    }
    for (antennas, sample_rate_hz) in [(2, 20e6), (8, 2e6)] {
        let choice = ReceiverChoice::Sounder(SounderSettings { sample_rate_hz, estimator: Estimator::Denoised });
        let name = format!("sounder, {antennas} x {antennas} at {} MS/s, denoised", sample_rate_hz / 1e6);
        measure(&name, choice, sounder_traffic(antennas, sample_rate_hz)?)?;
    }
    Ok(())
}
