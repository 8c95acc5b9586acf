//! Any file. The corpus decides which parser is reached.
#![no_main]

use tlpha_formats::{ReadOptions, Summary, open};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(capture) = open(std::io::Cursor::new(bytes.to_vec()), "fuzz", &ReadOptions::default()) else { return };
    let mut summary = Summary::default();
    for frame in capture.flatten() {
        assert_eq!(frame.values.len(), frame.layout.values_per_frame());
        summary.add(&frame);
    }
});
