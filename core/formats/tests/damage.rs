//! Seeded truncation and corruption of every format.

mod common;

use std::io::Cursor;

use common::*;
use rand::RngExt;
use tlpha_csi::random::{self, Generator};
use tlpha_formats::{ReadOptions, open, open_stream};

#[global_allocator]
static MEMORY: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

fn corrupt(bytes: &mut Vec<u8>, generator: &mut Generator) {
    // Headers matter most, so half of the changes fall near the start.
    let reach = if generator.random() { bytes.len() } else { bytes.len().min(300) };
    let start = random::index(generator, reach);
    let end = (start + 1 + random::index(generator, 8)).min(bytes.len());
    match generator.random_range(0..6) {
        0 => bytes[start] ^= 1 << generator.random_range(0..8),
        1 => bytes[start..end].fill([0, 0x7F, 0xFF, b'9'][random::index(generator, 4)]),
        2 => bytes[start..end].fill_with(|| generator.random()),
        3 => _ = bytes.splice(start..start, bytes[start..end].to_vec()),
        4 if end - start < bytes.len() => _ = bytes.drain(start..end),
        _ => bytes.truncate(start + 1),
    }
}

#[test]
fn no_damage_makes_a_reader_panic_run_on_or_take_much_memory() {
    let options = ReadOptions::default();
    for (stream, (name, sample)) in (0..).zip([all_samples(), real_samples()].concat()) {
        assert!(!read(&sample).0.is_empty(), "{name}");
        let mut generator = random::generator(6, stream);
        for case in 0..1000 {
            let mut bytes = sample.clone();
            (0..generator.random_range(1..4)).for_each(|_| corrupt(&mut bytes, &mut generator));
            let file = open(Cursor::new(bytes.clone()), name, &options).ok();
            for mut capture in file.into_iter().chain([open_stream(Cursor::new(bytes), name, &options)]) {
                for frame in capture.by_ref().take(sample.len()).flatten() {
                    assert_eq!(frame.values.len(), frame.layout.values_per_frame(), "{name} case {case}");
                }
                assert!(capture.next().is_none(), "{name} case {case} gives more frames than it has bytes");
            }
            assert!(MEMORY.peak_usage_as_mb() < 200.0, "{name} case {case} took {} MB", MEMORY.peak_usage_as_mb());
        }
    }
}

#[test]
fn a_cut_keeps_the_frames_before_it() {
    for (name, bytes) in record_samples() {
        let all = read(&bytes).0;
        let mut silent_cuts = 0;
        for length in bytes.len() * 4 / 6..bytes.len() {
            let (frames, report) = read(&bytes[..length]);
            assert!(frames.len() >= 3 && all.starts_with(&frames), "{name} cut at {length}");
            silent_cuts += usize::from(report.skipped.is_empty());
        }
        // Only a cut between records goes unnoticed; an ESP32 line ends in three optional characters.
        assert!(silent_cuts <= if name == "esp32" { 8 } else { 2 }, "{name}: {silent_cuts}");
    }
}

#[test]
fn lost_bytes_cost_only_their_own_record_and_are_reported() {
    for (stream, (name, sample)) in (0..).zip(record_samples()) {
        let (all, mut generator) = (read(&sample).0, random::generator(7, stream));
        for _ in 0..200 {
            let start = sample.len() / 3 + random::index(&mut generator, sample.len() / 3);
            let mut bytes = sample.clone();
            bytes.drain(start..start + 20 + random::index(&mut generator, 40));
            let (frames, report) = read(&bytes);
            let intact = frames.iter().filter(|frame| all.contains(frame)).count();
            assert!(intact >= all.len() - 2 && !report.skipped.is_empty(), "{name} at {start}: {report:?}");
        }
    }
}
