//! Packet error and estimation error against SNR. Every packet has its own channel and a crystal 40 ppm off.
//!
//! `cargo run --release -p tlpha-phy --example sweep [PACKETS]`

use std::error::Error;

use tlpha_csi::{Complex32, DeviceId, random};
use tlpha_phy::{
    PhyError, ReceiverChoice,
    air::{Air, Link, LinkSettings},
    sounder::{self, Estimator, SounderSettings},
    upper::Key,
    wifi::{self, Format, mac},
};

const SNRS_DB: [f32; 8] = [0.0, 3.0, 6.0, 10.0, 15.0, 20.0, 25.0, 30.0];
const WIFI_BYTES: usize = 500;
/// Least squares averages two symbols, and the signal fills 13/16 of the band that the noise does.
const THEORY_AT_0_DB: f32 = 13.0 / 32.0;

#[derive(Clone, Copy, Default)]
struct Tally {
    received: u64,
    squared_error: f32,
}

/// One tally per receiver and SNR.
fn sweep(
    settings: LinkSettings,
    receivers: &[ReceiverChoice],
    packets: u64,
    transmit: impl Fn(u64) -> Result<Vec<Vec<Complex32>>, PhyError>,
) -> Result<Vec<[Tally; SNRS_DB.len()]>, PhyError> {
    let mut tallies = vec![[Tally::default(); SNRS_DB.len()]; receivers.len()];
    for seed in 0..packets {
        let link = Link::draw(LinkSettings { offset_ppm: if seed % 2 == 0 { 40.0 } else { -40.0 }, ..settings }, seed)?;
        let heard = link.carry(&transmit(seed)?);
        for (point, snr_db) in SNRS_DB.into_iter().enumerate() {
            let mut air = Air::new(settings.rx, snr_db, seed);
            air.idle(1000 + seed as usize % 16);
            air.append(&heard);
            for (choice, tallies) in receivers.iter().zip(&mut tallies) {
                let mut receiver = choice.build(settings.rx)?;
                let frames = [receiver.push(&air.block(), None), receiver.finish(None)].concat();
                let Some(frame) = frames.first() else { continue };
                tallies[point].received += 1;
                tallies[point].squared_error += link.estimation_error(frame);
            }
        }
    }
    Ok(tallies)
}

fn print_table(title: &str, rows: &[(String, [Tally; SNRS_DB.len()])], cell: impl Fn(Tally, f32) -> String) {
    println!("\n| {title} | {} |", SNRS_DB.map(|snr_db| format!("{snr_db} dB")).join(" | "));
    println!("{}|", "|---".repeat(SNRS_DB.len() + 1));
    for (name, tallies) in rows {
        let cells: Vec<_> = tallies.iter().zip(SNRS_DB).map(|(&tally, snr_db)| cell(tally, snr_db)).collect();
        println!("| {name} | {} |", cells.join(" | "));
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let packets: u64 = std::env::args().nth(1).map_or(Ok(200), |count| count.parse())?;
    let (mut losses, mut errors) = (Vec::new(), Vec::new());

    let (slowest, fastest) = (Format::Legacy { rate_mbps: 6 }, Format::Legacy { rate_mbps: 54 });
    for (name, format, delay_spread_s, rx) in [
        ("6 Mb/s, flat", slowest, 0.0, 1),
        ("54 Mb/s, flat", fastest, 0.0, 1),
        ("6 Mb/s", slowest, 30e-9, 1),
        ("24 Mb/s", Format::Legacy { rate_mbps: 24 }, 30e-9, 1),
        ("54 Mb/s", fastest, 30e-9, 1),
        ("54 Mb/s, 2 rx", fastest, 30e-9, 2),
        ("MCS 7, short guard", Format::Ht { mcs: 7, short_guard: true, aggregated: false }, 30e-9, 1),
    ] {
        let settings = LinkSettings { carrier_hz: 5.8e9, delay_spread_s, rx, ..Default::default() };
        let tallies = sweep(settings, &[ReceiverChoice::Wifi], packets, |seed| {
            let mut generator = random::generator(seed, 2);
            let payload: Vec<u8> = (28..WIFI_BYTES).map(|_| random::index(&mut generator, 256) as u8).collect();
            Ok(vec![wifi::transmit(format, &mac::data_mpdu([2; 6], 0, &payload), seed as u8)?])
        })?;
        losses.push((format!("Wi-Fi {name}"), tallies[0]));
        if format == slowest {
            errors.push((format!("Wi-Fi {name}, LS"), tallies[0]));
        }
    }

    let estimators = [
        ("LS", Estimator::LeastSquares),
        ("scaled LS", Estimator::ScaledLeastSquares),
        ("denoised", Estimator::Denoised),
    ];
    for (antennas, sample_rate_hz) in [(1, 20e6), (2, 20e6), (8, 2e6)] {
        let (id, name) =
            (DeviceId::from("sensor"), format!("sounder {antennas} x {antennas}, {} MS/s", sample_rate_hz / 1e6));
        let settings = LinkSettings { sample_rate_hz, rx: antennas, tx: antennas, ..Default::default() };
        let receivers =
            estimators.map(|(_, estimator)| ReceiverChoice::Sounder(SounderSettings { sample_rate_hz, estimator }));
        let tallies = sweep(settings, &receivers, packets, |seed| {
            sounder::transmit(&id, &Key([1; 32]).sign(&id, seed), antennas)
        })?;
        errors.extend(
            estimators.iter().zip(&tallies).map(|((estimator, _), &row)| (format!("{name}, {estimator}"), row)),
        );
        losses.push((name, tallies[0]));
    }

    print_table("packets lost, %", &losses, |tally, _| {
        format!("{:.1}", 100.0 * (packets - tally.received) as f64 / packets as f64)
    });
    print_table("error above LS theory, dB", &errors, |tally, snr_db| match tally.received {
        0 => "-".into(),
        received => format!("{:+.1}", 10.0 * (tally.squared_error / received as f32 / THEORY_AT_0_DB).log10() + snr_db),
    });
    Ok(())
}
