//! Real USRP recordings, against the frames that an independent decoder found in them.

use std::{fs, path::PathBuf};

use serde_json::Value;
use tlpha_csi::Complex32;
use tlpha_phy::{
    Receiver,
    wifi::{Format, Packet, SAMPLE_RATE_HZ, WifiReceiver},
};

/// From a packet's start to its first long training symbol, which is what the list gives.
const LEAD_SAMPLES: f64 = 192.0;

fn samples(bytes: &[u8], datatype: &str) -> Vec<Complex32> {
    let values: Vec<f32> = match datatype {
        "ci16_le" => bytes.as_chunks().0.iter().map(|&value| f32::from(i16::from_le_bytes(value)) / 32768.0).collect(),
        _ => bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
    };
    values.as_chunks().0.iter().map(|&[re, im]| Complex32::new(re, im)).collect()
}

#[test]
fn decodes_every_listed_frame() {
    let Some(folder) = std::env::var_os("TLPHA_TEST_DATA").map(|root| PathBuf::from(root).join("iq")) else {
        return println!("skipped: TLPHA_TEST_DATA is not set");
    };
    let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let (mut legacy, mut ht, mut unsupported, mut missed) = (0, 0, 0, Vec::new());
    for (name, file) in expected.as_object().unwrap().iter().filter(|(name, _)| !name.starts_with('_')) {
        let samples = samples(&fs::read(folder.join(name)).unwrap(), file["datatype"].as_str().unwrap());
        let packets = WifiReceiver::new(1).unwrap().packets(&[&samples]);
        for frame in file["frames"].as_array().unwrap() {
            let start = frame["ltf1_sample"].as_f64().unwrap() - LEAD_SAMPLES;
            let packet = packets.iter().find(|packet| (packet.time_s * SAMPLE_RATE_HZ - start).abs() < 16.0);
            if frame["fcs_ok"] == true {
                legacy += 1;
                let hex =
                    packet.map(|packet| packet.mpdus[0].iter().map(|byte| format!("{byte:02x}")).collect::<String>());
                if hex.as_deref() != frame["psdu_hex"].as_str() {
                    missed.push(format!("{name} at {start}"));
                }
            } else if frame["ht_mixed"] == true {
                ht += 1;
                let intact = |packet: &Packet| matches!(packet.format, Format::Ht { .. }) && packet.damaged_mpdus == 0;
                if packet.is_some_and(intact) {
                    continue;
                }
                match has_unsupported_header(&samples[start.max(0.0) as usize..]) {
                    true => unsupported += 1,
                    false => missed.push(format!("{name} at {start}")),
                }
            }
        }
    }
    println!("{legacy} legacy and {ht} HT frames listed; {unsupported} announce a format that is not decoded");
    assert!(missed.is_empty(), "{missed:#?}");
    assert!(legacy > 0 && ht > 0);
    // These are sent at MCS 15, whose two streams one antenna cannot separate.
    assert!(unsupported <= 11);
}

/// Whether the packet's HT-SIG passes its checksum, and announces something else than one plain stream.
fn has_unsupported_header(samples: &[Complex32]) -> bool {
    let mut receiver = WifiReceiver::new(1).unwrap();
    receiver.packets(&[&samples[..samples.len().min(720)]]);
    receiver.health().unsupported == 1
}
