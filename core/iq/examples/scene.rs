//! Writes a simulated sounder recording on two antennas: three devices take turns, and for the second half a spoofer
//! elsewhere in the room claims to be the first.
//!
//! `cargo run --release -p tlpha-iq --example scene NAME [ROUNDS]` writes `NAME.sigmf-data` and `NAME.sigmf-meta`.

use std::{error::Error, fs::File};

use tlpha_csi::DeviceId;
use tlpha_iq::{Datatype, IqInfo, SigmfWriter};
use tlpha_phy::{
    air::{Air, Link, LinkSettings},
    sounder,
    upper::Key,
};

const SLOT_SAMPLES: usize = 10_000;
/// The claimed id, the byte that fills the key, and the crystal's error in ppm.
const SENDERS: [(&str, u8, f64); 4] = [("alice", 1, 8.0), ("bob", 2, -15.0), ("carol", 3, 2.0), ("alice", 4, 21.0)];

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().nth(1).ok_or("give the recording's name")?;
    let rounds: u64 = std::env::args().nth(2).map_or(Ok(100), |rounds| rounds.parse())?;
    let room = LinkSettings { rx: 2, tx: 2, ..Default::default() };
    let (sample_rate_hz, frequency_hz) = (Some(room.sample_rate_hz), Some(room.carrier_hz));
    let info = IqInfo { datatype: Datatype::CI16_LE, channels: room.rx, sample_rate_hz, frequency_hz };
    let mut writer = SigmfWriter::new(File::create(format!("{name}.sigmf-data"))?, info)?;

    let draw = |(_, key, offset_ppm): (&str, u8, f64)| Link::draw(LinkSettings { offset_ppm, ..room }, key.into());
    let links = SENDERS.into_iter().map(draw).collect::<Result<Vec<_>, _>>()?;
    let mut air = Air::new(room.rx, 25.0, 1);
    for round in 0..rounds {
        for (&(id, key, _), link) in SENDERS.iter().zip(&links).take(if round < rounds / 2 { 3 } else { 4 }) {
            let id = DeviceId::from(id);
            let taken = air.send(link, &sounder::transmit(&id, &Key([key; 32]).sign(&id, round), room.tx)?);
            air.idle(SLOT_SAMPLES - taken);
            writer.write(&air.block())?;
            air.samples.iter_mut().for_each(Vec::clear);
        }
        // The silence between rounds is left out, as a recorder with a squelch would.
        writer.gap(16 * SLOT_SAMPLES as u64);
    }
    Ok(writer.finish(File::create(format!("{name}.sigmf-meta"))?)?)
}
