//! The websocket's messages, in both directions.
#![no_main]

use tlpha_csi::protocol::{FromAgent, ToAgent, decode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = decode::<ToAgent>(bytes);
    if let Ok(FromAgent::Frames(batch)) = decode(bytes) {
        assert!(batch.0.iter().all(|it| it.frame.values.len() == it.frame.layout.values_per_frame()));
    }
});
