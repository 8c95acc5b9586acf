//! Nexmon datagrams, each starting at the magic.
#![no_main]

use tlpha_formats::{NexmonDecoder, ReadOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut decoder = NexmonDecoder::new(&ReadOptions::default());
    for start in (0..bytes.len()).filter(|&start| start == 0 || bytes[start..].starts_with(&[0x11, 0x11])) {
        for frame in decoder.push(&bytes[start..], 0.0).into_iter().flatten() {
            assert_eq!(frame.values.len(), frame.layout.values_per_frame());
        }
    }
});
