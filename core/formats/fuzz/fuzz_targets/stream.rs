//! A pipe or a serial port.
#![no_main]

use tlpha_formats::{ReadOptions, open_stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for frame in open_stream(std::io::Cursor::new(bytes.to_vec()), "fuzz", &ReadOptions::default()).flatten() {
        assert_eq!(frame.values.len(), frame.layout.values_per_frame());
    }
});
