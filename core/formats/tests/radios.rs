//! Indices, masks, value order, ids and times of each radio's format.

mod common;

use std::sync::Arc;

use base64::Engine;
use common::*;
use tlpha_formats::{NexmonChip, ReadOptions};

#[test]
fn intel_restores_antenna_order_and_unwraps_time() {
    // Chains 0, 1 and 2 are antennas 2, 0 and 1.
    let bytes =
        [intel(u32::MAX, 0x100, 0b01_00_10), intel(999_999, 0x900, 0x24), intel(1_999_999, 0x100, 0x24)].concat();
    let (frames, report) = read(&bytes);
    assert_eq!([0, 1, 2].map(|rx| value(&frames[0], 1, rx, 1)), [(15.0, -11.0), (15.0, -21.0), (15.0, -1.0)]);
    assert_eq!(value(&frames[1], -54, 2, 0), (1.0, -20.0));
    assert!((frames[1].time_s - frames[0].time_s - 1.0).abs() < 1e-9);
    assert!(Arc::ptr_eq(&frames[0].layout, &frames[2].layout));
    assert_eq!((frames[0].id.as_str(), frames[0].rssi_dbm, report.skipped.len()), ("desk", Some(-34.0), 0));
}

#[test]
fn intel_takes_the_sender_only_from_the_packet_just_before() {
    let report = intel(1, 0, 0x24);
    let bytes = [intel_packet(), report.clone(), report.clone(), intel_packet(), vec![0xEE; 9], report].concat();
    let claims: Vec<_> = read(&bytes).0.iter().map(|frame| (frame.id.to_string(), frame.sequence)).collect();
    assert_eq!(claims, [(MAC_TEXT.into(), Some(5)), ("desk".into(), None), ("desk".into(), None)]);
    let by_name = ReadOptions { label_by_file_name: true, ..ReadOptions::default() };
    assert_eq!(try_read(&bytes, &by_name).unwrap().0[0].id.as_str(), "desk");
}

#[test]
fn atheros_stores_antennas_fastest_in_either_byte_order() {
    let files =
        [atheros(false), [vec![0], atheros(false)].concat(), [vec![0xFF], atheros(true)].concat(), picoscenes()];
    for (bytes, (time_s, rssi_dbm)) in files.iter().zip([(2.0, -45.0), (2.0, -45.0), (2.0, -45.0), (1.0, -50.5)]) {
        let (frames, report) = read(bytes);
        assert_eq!(frames[0].layout.subcarriers(), both_sides(1, 28, &[]));
        assert_eq!([value(&frames[0], 1, 1, 0), value(&frames[0], 28, 0, 1)], [(28.0, -1.0), (55.0, -3.0)]);
        assert_eq!((frames[0].id.as_str(), frames[0].time_s, frames[0].rssi_dbm), (MAC_TEXT, time_s, Some(rssi_dbm)));
        assert!(report.skipped.is_empty());
    }
}

#[test]
fn feitcsi_leaves_out_pilots_and_padding() {
    let frames = read(&[feitcsi(56, 2), feitcsi(498, 0x1B), feitcsi(242, 0x13), feitcsi(242, 4)].concat()).0;
    assert_eq!(frames[0].layout.subcarriers(), both_sides(1, 28, &[-21, -7, 7, 21]));
    assert_eq!((value(&frames[0], 8, 1, 0), frames[0].rssi_dbm), ((35.0, 1.0), Some(-41.0)));
    assert_eq!([value(&frames[1], -6, 0, 0).0, value(&frames[1], 6, 0, 0).0], [241.0, 256.0]);
    assert_eq!([2, 3].map(|number| frames[number].layout.spacing_hz()), [Some(312_500.0), Some(78_125.0)]);
}

#[test]
fn nexmon_masks_by_index() {
    let frames = read(&pcap(&[datagram(64, 0, 0), datagram(128, 1, 0), datagram(256, 2, 0)])).0;
    let expected = [both_sides(1, 26, &[]), both_sides(2, 58, &[2]), both_sides(2, 122, &[2])];
    for ((frame, subcarriers), bins) in frames.iter().zip(expected).zip([64.0, 128.0, 256.0]) {
        assert_eq!(frame.layout.subcarriers(), subcarriers);
        assert_eq!([value(frame, 3, 0, 0), value(frame, -3, 0, 0)], [(3.0, 0.0), (bins - 3.0, 0.0)]);
        assert_eq!((frame.id.as_str(), frame.rssi_dbm), (MAC_TEXT, Some(-60.0)));
    }
}

#[test]
fn nexmon_joins_cores_and_streams_in_both_containers() {
    let chains = [(1, 0), (1, 8), (1, 1), (1, 9), (2, 0), (2, 9), (3, 0)];
    let datagrams = chains.map(|(sequence, chain)| datagram(64, sequence, chain));
    let (frames, report) = read(&pcap(&datagrams));
    assert_eq!([(1, 0), (0, 1), (1, 1)].map(|(rx, tx)| value(&frames[0], 1, rx, tx).1), [1.0, 8.0, 9.0]);
    assert_eq!((frames.len(), frames[1].sequence, frames[1].time_s), (2, Some(3), 9.006));
    assert_eq!(report.skipped_text(), "frame with a core or stream missing (1)");
    assert_eq!(read(&pcapng(&datagrams)), (frames, report));
}

#[test]
fn old_nexmon_firmware_is_imaginary_first_and_may_need_its_chip_named() {
    let mut old = datagram(64, 0, 0);
    old[2..4].fill(0x11);
    old[16] = 0;
    let bytes = pcap(&[old]);
    assert!(refusal(&bytes).contains("unknown Nexmon chip"));
    let options = ReadOptions { nexmon_chip: Some(NexmonChip::Bcm4339), ..ReadOptions::default() };
    let frame = &try_read(&bytes, &options).unwrap().0[0];
    assert_eq!((value(frame, 3, 0, 0), frame.rssi_dbm), ((0.0, 3.0), None));
}

#[test]
fn esp32_takes_the_widest_field_and_never_the_first_word() {
    let (legacy, ht20, ht40) = (both_sides(1, 26, &[]), both_sides(1, 28, &[]), both_sides(2, 58, &[]));
    // Pairs, width, secondary channel, subcarriers, and the stored positions of subcarriers -2 and 2.
    for (pairs, forty_mhz, secondary, subcarriers, positions) in [
        (64, 0, 0, &both_sides(1, 26, &[1]), [62, 2]),
        (64, 0, 1, &legacy, [30, 34]),
        (128, 0, 0, &ht20, [126, 66]),
        (192, 0, 0, &ht20, [126, 66]),
        (128, 0, 2, &ht20, [94, 98]),
        (190, 0, 2, &ht20, [94, 98]),
        (188, 0, 1, &ht20, [92, 96]),
        (192, 1, 1, &ht40, [190, 66]),
        (306, 1, 2, &ht40, [183, 66]),
    ] {
        let frame = &read(esp_line(pairs, forty_mhz, secondary).as_bytes()).0[0];
        assert_eq!(frame.layout.subcarriers(), subcarriers, "{pairs} pairs");
        let expected = positions.map(|position| ((position % 100) as f32, 1.0));
        assert_eq!([-2, 2].map(|index| value(frame, index, 0, 0)), expected, "{pairs} pairs");
    }
}

#[test]
fn esp32_dialects_agree() {
    let (status, numbers) = (esp_status(0, 1), esp_numbers(64));
    let (list, base64) = (joined(&numbers, ","), base64::engine::general_purpose::STANDARD.encode(&numbers));
    let expected = read(esp_line(64, 0, 1).as_bytes()).0.remove(0);
    for line in [
        format!("CSI_DATA,AP,{status},0,1.6,384,[{} ]", joined(&numbers, " ")),
        format!(
            "data,len,secondary_channel,bandwidth,local_timestamp,rssi,mac,type\n\"[{list}]\",128,1,0,1.5e6,-40,{MAC_TEXT},CSI_DATA"
        ),
        format!("CSI_DATA,9,55,0,unknown,{status},30,4,128,0,{base64}"),
        format!("12:00:01 -> \"CSI_DATA\";9;{};128;0;[{list}];1700000000.5", status.replace(',', ";")),
        format!("CSI_DATA,9,{MAC_TEXT},-40,11,-96,32,4,11,1500000,47,0,128,0,\"[{list}]\""),
    ] {
        let frame = read(line.as_bytes()).0.remove(0);
        assert_eq!(tlpha_csi::Frame { sequence: Some(9), ..frame }, expected, "{line}");
    }
    let utf16 = format!("\u{FEFF}{}", esp_line(64, 0, 1)).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(read(&utf16).0, [expected]);
}

#[test]
fn esp32_c5_order_follows_the_empty_carrier() {
    for (empty_pair, position_of_2) in [(0, 2.0), (58, 60.0)] {
        let mut numbers = esp_numbers(117);
        numbers[2 * empty_pair..][..2].fill(0);
        let line = format!("CSI_DATA,9,{MAC_TEXT},-40,11,-96,32,4,11,1,47,0,234,0,\"[{}]\"", joined(&numbers, ","));
        assert_eq!(value(&read(line.as_bytes()).0[0], 2, 0, 0).0, position_of_2);
    }
}

#[test]
fn esp32_keeps_good_lines_among_bad_ones() {
    let line = esp_line(64, 0, 0);
    let text =
        ["ets Jun  8 2016\n", &line[..90], &line, &line.replacen(",1,5,", ",15,", 1), line.trim(), &line].concat();
    let (frames, report) = read(&[b"\xFF\x00\xF8\n", text.as_bytes()].concat());
    assert_eq!(frames.len(), 3);
    assert_eq!(
        report.skipped_text(),
        "garbled or cut-off CSI line (2), line of unreadable bytes (1), line without CSI (1)"
    );
}
