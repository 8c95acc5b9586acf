use std::{
    io::{Cursor, Read},
    path::Path,
};

use serde_json::json;
use tlpha_csi::{Complex32, Frame, UpperLayer, random};
use tlpha_iq::{Datatype, IqError, IqFrames, IqInfo, IqReader, SigmfMetadata, SigmfWriter};
use tlpha_phy::{
    ReceiverChoice,
    air::{Air, Link, LinkSettings},
    resample::Resampler,
    sounder::{self, SounderSettings},
    upper::{Key, Verifier},
    wifi::{self, Format, mac},
};

fn info(datatype: Datatype, channels: usize, sample_rate_hz: f64) -> IqInfo {
    IqInfo { datatype, channels, sample_rate_hz: Some(sample_rate_hz), frequency_hz: Some(3.5e9) }
}

fn metadata(document: serde_json::Value) -> Result<SigmfMetadata, IqError> {
    SigmfMetadata::read(document.to_string().as_bytes())
}

/// The channels, and each gap with the position that it precedes.
fn read_all(mut reader: IqReader<impl Read>) -> (Vec<Vec<Complex32>>, Vec<(usize, u64)>) {
    let (mut channels, mut gaps) = (vec![Vec::new(); reader.info().channels], Vec::new());
    while let Some(block) = reader.next_block().unwrap() {
        gaps.extend(block.gap.map(|missing| (channels[0].len(), missing)));
        channels.iter_mut().zip(block.channels).for_each(|(all, new)| all.extend(new));
    }
    (channels, gaps)
}

/// Records the channels as `write` sees fit, and opens the result.
fn recorded(info: IqInfo, write: impl Fn(&mut SigmfWriter<&mut Vec<u8>>)) -> IqReader<Cursor<Vec<u8>>> {
    let (mut dataset, mut text) = (Vec::new(), Vec::new());
    let mut writer = SigmfWriter::new(&mut dataset, info).unwrap();
    write(&mut writer);
    writer.finish(&mut text).unwrap();
    IqReader::sigmf(&SigmfMetadata::read(&text[..]).unwrap(), Cursor::new(dataset)).unwrap()
}

#[test]
fn reads_known_bytes() {
    let cases: [(&str, &[u8]); 6] = [
        ("ci16_le", &[0, 0x40, 0, 0x80]),
        ("ci16_be", &[0x40, 0, 0x80, 0]),
        ("cu8", &[0xc0, 0]),
        ("ci8", &[0x40, 0x80]),
        ("cu32_be", &[0xc0, 0, 0, 0, 0, 0, 0, 0]),
        ("cf32_be", &[0x3f, 0, 0, 0, 0xbf, 0x80, 0, 0]),
    ];
    for (name, bytes) in cases {
        let reader = IqReader::raw(bytes, info(name.parse().unwrap(), 1, 1e6)).unwrap();
        assert_eq!(read_all(reader).0, [[Complex32::new(0.5, -1.0)]], "{name}");
    }
}

#[test]
fn every_datatype_round_trips_with_its_gaps() {
    let mut generator = random::generator(1, 0);
    let mut value = || random::index(&mut generator, 256) as f32 / 128.0 - 1.0;
    let channels: Vec<Vec<_>> =
        (0..3).map(|_| (0..20_000).map(|_| Complex32::new(value(), value())).collect()).collect();
    let part = |from: usize, to: usize| channels.iter().map(|channel| &channel[from..to]).collect::<Vec<_>>();
    for datatype in Datatype::ALL {
        let reader = recorded(info(datatype, 3, 2e6), |writer| {
            writer.write(&part(0, 9000)).unwrap();
            writer.gap(70);
            writer.write(&part(9000, 9000)).unwrap();
            writer.gap(7);
            writer.write(&part(9000, 9001)).unwrap();
            writer.retune(1e9);
            writer.write(&part(9001, 20_000)).unwrap();
        });
        assert_eq!(reader.info(), info(datatype, 3, 2e6));
        assert!(read_all(reader) == (channels.clone(), vec![(9000, 77), (9001, 0)]), "{datatype}");
    }
}

#[test]
fn skips_headers_and_the_trailer() {
    let metadata = metadata(json!({
        "global": {"core:datatype": "ci8", "core:trailing_bytes": 3, "core:offset": 50, "core:dataset": "../a.bin"},
        "captures": [{"core:sample_start": 50, "core:header_bytes": 1}, {"core:sample_start": 52, "core:header_bytes": 5}],
    }))
    .unwrap();
    let dataset = [9, 1, 2, 3, 4, 9, 9, 9, 9, 9, 5, 6, 9, 9, 9];
    let expected = [(1.0, 2.0), (3.0, 4.0), (5.0, 6.0)].map(|(re, im)| Complex32::new(re, im) / 128.0);
    assert_eq!(read_all(IqReader::sigmf(&metadata, &dataset[..]).unwrap()), (vec![expected.to_vec()], vec![]));
    assert_eq!(metadata.dataset_path(Path::new("x/b.sigmf-meta")), Path::new("x/a.bin"));
    for cut in 0..dataset.len() {
        assert!(expected.starts_with(&read_all(IqReader::sigmf(&metadata, &dataset[..cut]).unwrap()).0[0]));
    }
}

#[test]
fn opens_an_archive_whose_dataset_comes_first() {
    let text = json!({"global": {"core:datatype": "cu8"}}).to_string();
    let archive = |files: &[(&str, &[u8])]| {
        let mut builder = tar::Builder::new(Vec::new());
        for (name, bytes) in files {
            let mut header = tar::Header::new_ustar();
            header.set_size(bytes.len() as u64);
            builder.append_data(&mut header, name, *bytes).unwrap();
        }
        IqReader::sigmf_archive(Cursor::new(builder.into_inner().unwrap()))
    };
    let files = [("r/r.sigmf-data", &[192, 64][..]), ("r/r.sigmf-meta", text.as_bytes())];
    assert_eq!(read_all(archive(&files).unwrap()).0, [[Complex32::new(0.5, -0.5)]]);
    assert!(archive(&[("r/._r.sigmf-meta", &[0, 5, 22, 7]), files[0], files[1]]).is_ok());
    assert!(matches!(IqReader::sigmf_archive(Cursor::new([0x8B; 2000])), Err(IqError::Archive)));
    assert!(matches!(archive(&files[1..]), Err(IqError::MissingDataset(_))));
    assert!(matches!(archive(&files[..1]), Err(IqError::RecordingCount(0))));
}

#[test]
fn bad_metadata_is_refused_by_its_cause() {
    let global =
        |key: &str, value: serde_json::Value| metadata(json!({"global": {"core:datatype": "cu8", key: value}}));
    assert!(matches!(global("core:datatype", json!("rf32_le")), Err(IqError::Datatype(_))));
    assert!(matches!(global("core:num_channels", json!(0)), Err(IqError::Channels(0))));
    assert!(matches!(global("core:sample_rate", json!(-1)), Err(IqError::Phy(_))));
    assert!(matches!(global("core:trailing_bytes", json!(u64::MAX)), Err(IqError::TooLong { .. })));
    assert!(matches!(metadata(json!([])), Err(IqError::Metadata(_))));
    let captures = json!([{"core:sample_start": 5}, {"core:sample_start": 4}]);
    assert!(matches!(
        metadata(json!({"global": {"core:datatype": "cu8"}, "captures": captures})),
        Err(IqError::CaptureOrder)
    ));
}

#[test]
fn wifi_is_found_at_any_higher_rate_and_keeps_its_time_across_a_gap() {
    let mut air = Air::new(1, 30.0, 1);
    let packet = wifi::transmit(
        Format::Ht { mcs: 5, short_guard: false, aggregated: false },
        &mac::data_mpdu([2; 6], 3, &[1; 200]),
        0,
    );
    air.send(&Link::draw(LinkSettings::default(), 1).unwrap(), &[packet.unwrap()]);
    for rate_hz in [20e6, 25e6, 61.44e6] {
        let (mut resampler, mut samples) = (Resampler::new(20e6, rate_hz).unwrap(), Vec::new());
        resampler.push(&air.samples[0], &mut samples);
        let reader = recorded(info(Datatype::CI16_LE, 1, rate_hz), |writer| {
            writer.write(&[&samples]).unwrap();
            writer.gap(rate_hz as u64 - samples.len() as u64);
            writer.write(&[&samples]).unwrap();
        });
        let mut frames = IqFrames::any(reader).unwrap();
        let found: Vec<Frame> = frames.by_ref().map(Result::unwrap).collect();
        assert_eq!((found.len(), frames.health().frames, found[1].sequence), (2, 2, Some(3)));
        assert!((found[1].time_s - found[0].time_s - 1.0).abs() < 2e-7);
    }
}

#[test]
fn a_slow_recording_suits_only_the_sounder_at_its_rate() {
    let (id, key) = ("a".into(), Key([1; 32]));
    let burst = sounder::transmit(&id, &key.sign(&id, 1), 1).unwrap();
    let open = || recorded(info(Datatype::CF32_LE, 1, 2e6), |writer| writer.write(&[&burst[0]]).unwrap());
    assert!(matches!(IqFrames::new(open(), ReceiverChoice::Wifi), Err(IqError::SampleRateTooLow { .. })));
    assert_eq!(IqFrames::any(open()).unwrap().next().unwrap().unwrap().upper, UpperLayer::Absent);
    let mut frames = IqFrames::new(open(), ReceiverChoice::Sounder(SounderSettings::PAPER)).unwrap();
    frames.keys.insert(Verifier::default()).insert(id, key, None);
    assert_eq!(frames.next().unwrap().unwrap().upper, UpperLayer::Verified);
    let unknown = IqReader::raw(&[][..], IqInfo { sample_rate_hz: None, ..open().info() }).unwrap();
    assert!(matches!(IqFrames::any(unknown), Err(IqError::MissingSampleRate)));
}
