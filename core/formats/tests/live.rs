//! Streams, datagrams, recordings and the summary.

mod common;

use std::{
    collections::VecDeque,
    io::{self, Cursor, Read},
};

use common::*;
use tlpha_csi::{Frame, UpperLayer};
use tlpha_formats::{FormatError, NexmonDecoder, ReadOptions, Summary, open_stream};

/// Gives a few bytes at a time, with a timeout between, and only timeouts once they are gone.
struct Trickle(VecDeque<u8>, bool);

impl Read for Trickle {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 || self.0.is_empty() {
            Err(io::ErrorKind::TimedOut.into())
        } else {
            self.0.by_ref().take(7).read(out)
        }
    }
}

#[test]
fn streams_give_each_frame_without_waiting_for_more() {
    let streamed = ["pcap", "pcapng", "esp32", "recording"];
    for (name, bytes) in record_samples().into_iter().filter(|(name, _)| streamed.contains(name)) {
        let capture = open_stream(Trickle(bytes.clone().into(), false), "port", &ReadOptions::default());
        let results = capture.take(bytes.len()).filter(|result| !result.as_ref().is_err_and(FormatError::is_transient));
        assert_eq!(results.map(Result::unwrap).collect::<Vec<_>>(), read(&bytes).0, "{name}");
    }
}

#[test]
fn a_wrong_baud_rate_is_reported_and_survived() {
    let bytes = [vec![0xF8; 40_000], esp_line(64, 0, 0).into_bytes()].concat();
    let noise = Cursor::new(bytes[..20_000].to_vec()).chain(Cursor::new(bytes[20_000..].to_vec()));
    let mut capture = open_stream(noise, "port", &ReadOptions::default());
    assert!(capture.next().unwrap().unwrap_err().to_string().contains("baud rate"));
    assert_eq!(capture.flatten().count(), 1);
}

#[test]
fn datagrams_give_a_frame_once_its_chains_are_in() {
    let mut decoder = NexmonDecoder::new(&ReadOptions::default());
    assert_eq!(decoder.push(&datagram(64, 0, 0), 0.0).unwrap().len(), 1);

    let mut decoder = NexmonDecoder::new(&ReadOptions::default());
    let chains = [(1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1), (4, 0)].map(|(sequence, chain)| {
        let mut datagram = datagram(64, sequence, chain);
        datagram[16] = 0x6A;
        decoder.push(&datagram, 0.0).unwrap().iter().map(|frame| frame.layout.chains()).sum::<usize>()
    });
    assert_eq!(chains, [0, 0, 2, 2, 0, 2, 0]);
    assert_eq!(decoder.flush().unwrap().unwrap().sequence, Some(4));
    assert!(decoder.push(b"hello", 0.0).unwrap().is_empty());
    assert_eq!(decoder.report().skipped.len(), 1);
}

fn mixed_frames() -> Vec<Frame> {
    let mut frames = read(&[feitcsi(52, 1), feitcsi(56, 2), feitcsi(52, 1)].concat()).0;
    frames[1] = Frame { time_s: 0.25, id: "büro".into(), rssi_dbm: None, sequence: Some(300), ..frames[1].clone() };
    frames
}

#[test]
fn version_1_recordings_stay_readable_and_are_written_the_same() {
    let fixture = include_bytes!("data/version-1.tlpha");
    let frames = read(fixture).0;
    assert_eq!((&frames, frames[0].layout.spacing_hz()), (&mixed_frames(), Some(312_500.0)));
    let verified: Vec<_> = frames.into_iter().map(|frame| Frame { upper: UpperLayer::Verified, ..frame }).collect();
    assert_eq!(recording(&verified), fixture);
}

#[test]
fn a_recording_opens_up_to_its_last_whole_frame_and_can_be_continued() {
    let frames = mixed_frames();
    let (bytes, ends) = (recording(&frames), [1, 2, 3].map(|count| recording(&frames[..count]).len()));
    for length in ends[0]..=bytes.len() {
        let whole = &frames[..ends.iter().filter(|&&end| end <= length).count()];
        assert_eq!(read(&bytes[..length]).0, whole);
        assert_eq!(
            read(&[&bytes[..length], &recording(&frames[1..])].concat()).0,
            [whole, &frames[1..]].concat(),
            "{length}"
        );
    }
}

#[test]
fn a_newer_recording_is_refused() {
    let mut bytes = recording(&mixed_frames());
    bytes[8] = 2;
    assert_eq!(refusal(&bytes), "this recording has format version 2, and this tlpha reads up to 1; update tlpha");
}

#[test]
fn the_summary_counts_gaps_restarts_and_layouts() {
    let (frames, mut summary) = (mixed_frames(), Summary::default());
    for (number, time_s) in [10.0, 10.5, 13.5, 2.0, 2.5, f64::NAN].into_iter().enumerate() {
        summary.add(&Frame { time_s, ..frames[number % 3].clone() });
    }
    let timing = &summary.timing;
    assert_eq!((timing.frames, timing.duration_s, timing.rate_hz()), (6, 4.0, Some(0.75)));
    assert_eq!((timing.gaps, timing.longest_step_s, timing.restarts), (1, 3.0, 1));
    assert_eq!(summary.layouts.iter().map(|layout| layout.frames).collect::<Vec<_>>(), [4, 2]);
    assert_eq!(summary.devices[&"büro".into()].frames_by_layout, [(1, 2)].into());
    assert_eq!(serde_json::from_str::<Summary>(&serde_json::to_string(&summary).unwrap()).unwrap(), summary);
}
