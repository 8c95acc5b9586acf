//! Real captures, against what independent readers get from them.

mod common;

use common::*;
use serde_json::Value;
use tlpha_csi::{Complex32, Frame};
use tlpha_formats::ReadOptions;

fn sum_abs<'a>(values: impl IntoIterator<Item = &'a Complex32>) -> f64 {
    values.into_iter().map(|value| f64::from(value.norm())).sum()
}

fn assert_close(found: f64, expected: &Value, what: &str) {
    let expected = expected.as_f64().unwrap();
    assert!((found - expected).abs() <= 1e-6 * expected.abs(), "{what}: {found}, expected {expected}");
}

fn assert_values(found: &[Complex32], expected: &Value, what: &str) {
    for (place, pair) in expected.as_array().unwrap().iter().enumerate() {
        assert_close(found[place].re.into(), &pair[0], what);
        assert_close(found[place].im.into(), &pair[1], what);
    }
}

/// csiread means to drop an AX200's pilots, but drops these stored positions of the two antennas.
fn drop_as_csiread(frame: &mut Frame) {
    let tones = frame.layout.subcarriers().len();
    let (first, second): (&[usize], &[usize]) =
        if tones == 56 { (&[7, 22, 36, 51], &[5, 34, 49]) } else { (&[5, 20, 34, 49], &[7, 22, 36, 51]) };
    for position in first.iter().copied().chain(second.iter().map(|position| tones + position)).rev() {
        frame.values.remove(position);
    }
}

fn check_radio(name: &str, mut frames: Vec<Frame>, expected: &Value) {
    let mut shapes = expected["frame_shapes"].as_object().unwrap().clone();
    // The reference keeps a line that lost one of its 128 numbers.
    let garbled = shapes.remove("[63]").is_some();
    for (shape, count) in &shapes {
        let mut shape: Vec<usize> = serde_json::from_str(shape).unwrap();
        shape.resize(3, 1);
        let fits = |frame: &&Frame| shape == [frame.layout.subcarriers().len(), frame.layout.rx(), frame.layout.tx()];
        assert_eq!(frames.iter().filter(fits).count(), *count, "{name} {shape:?}");
    }
    assert_eq!(frames.len() + usize::from(garbled), expected["frames"], "{name}");
    if name.contains("ax200") {
        frames.iter_mut().for_each(drop_as_csiread);
    }
    assert_values(&frames[0].values, &expected["frame0_ant0_sc0to3"], name);
    assert_values(&frames[0].values[10..], &expected["frame0_ant0_sc10to13"], name);
    let total = sum_abs(frames.iter().flat_map(|frame| &frame.values));
    if garbled {
        let missing = expected["sum_abs"].as_f64().unwrap() - total;
        assert!((0.5..2.0).contains(&(missing / (total / frames.len() as f64))), "{name} lacks one frame's worth");
    } else {
        assert_close(total, &expected["sum_abs"], name);
        assert_close(sum_abs(&frames[0].values), &expected["frame0_sum_abs"], name);
    }
}

fn check_array(name: &str, frames: &[Frame], expected: &Value) {
    assert_eq!(frames.len(), expected["shape"][0], "{name}");
    assert_close(sum_abs(frames.iter().flat_map(|frame| &frame.values)), &expected["sum_abs"], name);
    let (chains, rx, tx): (Vec<_>, _, _) = (frames[0].chains().collect(), frames[0].layout.rx(), frames[0].layout.tx());
    let row_major = [0, 1, 2, 3].map(|place| chains[place % tx * rx + place / tx % rx][place / (rx * tx)]);
    assert_values(&row_major, &expected["first4_C_order"], name);
}

#[test]
fn every_capture_matches_its_reference() {
    let Some(folder) = shared_captures() else { return };
    let load = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let expected: serde_json::Map<String, Value> = serde_json::from_slice(&load("expected.json")).unwrap();
    let raw = ReadOptions { raw: true, ..ReadOptions::default() };
    for (name, expected) in expected.iter().filter(|(name, _)| *name != "_notes") {
        let read_raw = try_read(&load(name), &raw).map(|(frames, _)| frames);
        let radio =
            ["csiread", "plain"].map(|reader| &expected[reader]).into_iter().find(|by| by["frames"].is_number());
        if let Some(reference) = radio {
            check_radio(name, read_raw.unwrap(), reference);
        } else if let Some(array) = expected.get("csi").or(expected.get("csi_buff")) {
            check_array(name, &read_raw.unwrap(), array);
        } else if expected["raw_equals_csiread"] == true {
            let source = read(&load(&name.replace("mat_v5", "intel5300").replace(".mat", ".dat"))).0;
            let source: Vec<_> = source.into_iter().map(|frame| Frame { rssi_dbm: None, ..frame }).collect();
            assert_eq!(read_raw.unwrap(), source, "{name}");
        } else {
            assert!(read_raw.is_err(), "{name} is not CSI");
        }
    }
}

#[test]
fn masks_leave_no_dead_or_stuck_subcarrier() {
    let Some(folder) = shared_captures() else { return };
    for radio in ["nexmon", "esp32_csi_tool", "esp_csi", "feitcsi"] {
        for entry in std::fs::read_dir(folder.join(radio)).unwrap() {
            let path = entry.unwrap().path();
            let frames = read(&std::fs::read(&path).unwrap()).0;
            for (place, first) in frames[0].values.iter().enumerate() {
                let varies = frames.iter().any(|frame| frame.values[place] != *first);
                assert!(varies || (frames.len() == 1 && *first != Complex32::ZERO), "{path:?} value {place}");
            }
        }
    }
}

#[test]
fn each_office_position_is_one_device() {
    let Some(folder) = shared_captures() else { return };
    for position in 1..=8 {
        let frames =
            read(&std::fs::read(folder.join(format!("intel5300/office-positions/d06_p01_l0{position}.dat"))).unwrap())
                .0;
        assert!(frames.len() > 600 && frames.iter().all(|frame| frame.id.as_str() == "desk"));
        assert!(frames.is_sorted_by(|earlier, later| earlier.time_s <= later.time_s));
    }
}
