//! Small captures of each format, built from the tools' layouts, and ways to read them.
#![allow(dead_code, reason = "each test file uses some of these")]

use std::{
    io::{Cursor, Write},
    path::PathBuf,
    sync::Arc,
};

use tlpha_csi::{Frame, Layout, random};
use tlpha_formats::{FormatError, ReadOptions, Recorder, Report, open, write_csv, write_npz};

pub const MAC: [u8; 6] = [0xAA, 0xBB, 0xCC, 0, 1, 2];
pub const MAC_TEXT: &str = "aa:bb:cc:00:01:02";

pub fn try_read(bytes: &[u8], options: &ReadOptions) -> Result<(Vec<Frame>, Report), FormatError> {
    let mut capture = open(Cursor::new(bytes.to_vec()), "some/folder/desk.bin", options)?;
    Ok((capture.by_ref().collect::<Result<_, _>>()?, capture.report().clone()))
}

pub fn read(bytes: &[u8]) -> (Vec<Frame>, Report) {
    try_read(bytes, &ReadOptions::default()).unwrap()
}

pub fn refusal(bytes: &[u8]) -> String {
    try_read(bytes, &ReadOptions::default()).unwrap_err().to_string()
}

pub fn shared_captures() -> Option<PathBuf> {
    let folder = std::env::var_os("TLPHA_TEST_DATA").map(|folder| PathBuf::from(folder).join("captures"));
    if folder.is_none() {
        println!("real captures skipped: TLPHA_TEST_DATA is unset");
    }
    folder
}

pub fn value(frame: &Frame, subcarrier: i16, rx: usize, tx: usize) -> (f32, f32) {
    let position = frame.layout.subcarriers().binary_search(&subcarrier).unwrap();
    let value = frame.chains().nth(tx * frame.layout.rx() + rx).unwrap()[position];
    (value.re, value.im)
}

/// Both sides of the carrier, from `nearest` to `farthest`, less `without`.
pub fn both_sides(nearest: i16, farthest: i16, without: &[i16]) -> Vec<i16> {
    (-farthest..=farthest).filter(|index| index.abs() >= nearest && !without.contains(index)).collect()
}

pub fn random_frames(seed: u64, count: usize, subcarriers: &[i16], rx: usize, tx: usize) -> Vec<Frame> {
    let mut generator = random::generator(seed, 0);
    let layout = Arc::new(Layout::new(subcarriers.to_vec(), None, rx, tx).unwrap());
    let frame = |number: usize| {
        let values = (0..layout.values_per_frame()).map(|_| random::complex_normal(&mut generator)).collect();
        Frame::new(number as f64 / 8.0, ["7", MAC_TEXT, "=büro, \"2\""][number % 3].into(), layout.clone(), values)
    };
    (0..count).map(frame).collect()
}

fn put(bytes: &mut [u8], offset: usize, field: &[u8]) {
    bytes[offset..offset + field.len()].copy_from_slice(field);
}

/// Packs fields of the given widths, least significant bit first.
fn pack(fields: impl Iterator<Item = (i32, usize)>) -> Vec<u8> {
    let bits: Vec<u8> = fields.flat_map(|(field, width)| (0..width).map(move |bit| (field >> bit & 1) as u8)).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

/// A data packet's header, with sequence number 5.
pub fn packet() -> Vec<u8> {
    [&[0x08, 0, 0, 0][..], &[0xFF; 6], &MAC, &[0xFF; 6], &[0x50, 0]].concat()
}

/// 3 chains x 2 streams. Real parts count groups, and imaginary parts are -(10 chain + stream).
pub fn intel(time_us: u32, rate: u16, antenna_selection: u8) -> Vec<u8> {
    let group =
        |group| std::iter::once((0, 3)).chain((0..6).flat_map(move |at| [(group, 8), (-(at / 2 * 10 + at % 2), 8)]));
    let mut header = [0; 20];
    put(&mut header, 0, &time_us.to_le_bytes());
    put(&mut header, 8, &[3, 2, 40, 0, 0, 0, 30, antenna_selection, 0x74, 1]);
    put(&mut header, 18, &rate.to_le_bytes());
    [&393u16.to_be_bytes()[..], &[0xBB], &header, &pack((0..30).flat_map(group))].concat()
}

pub fn intel_packet() -> Vec<u8> {
    [&[0, 25, 0xC1][..], &packet()].concat()
}

/// 56 tones x 3 antennas x 2 streams. Real parts count tones, and imaginary parts are -(stored chain).
fn atheros_csi() -> Vec<u8> {
    pack((0..56 * 6).flat_map(|place| [(-(place % 6), 10), (place / 6, 10)]))
}

pub fn atheros(big_endian: bool) -> Vec<u8> {
    let short = |number: u16| if big_endian { number.to_be_bytes() } else { number.to_le_bytes() };
    let time = if big_endian { 2_000_000u64.to_be_bytes() } else { 2_000_000u64.to_le_bytes() };
    let status = [0, 0, 0x8F, 0, 56, 3, 2, 50, 0, 0, 0];
    [&short(25 + 840 + 24)[..], &time, &short(840), &short(2437), &status, &short(24), &atheros_csi(), &packet()]
        .concat()
}

/// Pairs of 16 bits: the position, then `second`.
fn counting_words(count: i16, second: i16) -> Vec<u8> {
    (0..count).flat_map(|position| [position, second]).flat_map(i16::to_le_bytes).collect()
}

/// Two antennas, whose imaginary parts are 0 and 1.
pub fn feitcsi(tones: i16, rate_flags: u8) -> Vec<u8> {
    let mut header = [0; 272];
    put(&mut header, 0, &(8 * tones as u32).to_le_bytes());
    put(&mut header, 46, &[2, 1]);
    put(&mut header, 52, &tones.to_le_bytes());
    put(&mut header, 60, &[41]);
    put(&mut header, 68, &MAC);
    put(&mut header, 93, &[rate_flags]);
    [&header[..], &counting_words(tones, 0), &counting_words(tones, 1)].concat()
}

/// The newest layout: record version 2, `RxSBasic` 6 and `CSI` 7, from a QCA9300.
pub fn picoscenes() -> Vec<u8> {
    let sized = |body: Vec<u8>| [(body.len() as u32).to_le_bytes().to_vec(), body].concat();
    let segment = |name: &str, version, body: &[u8]| {
        sized([&[name.len() as u8 + 1], name.as_bytes(), &[0, version, 0], body].concat())
    };
    let mut basic = [0; 77];
    put(&mut basic, 0, &[0x00, 0x93, 0x40, 0x42, 0x0F]);
    put(&mut basic, 41, &(-50.5f32).to_le_bytes());
    let mut description = [0; 45];
    put(&mut description, 0, &[0x00, 0x93, 0, 1, 20]);
    put(&mut description, 31, &312_500u32.to_le_bytes());
    put(&mut description, 35, &[56, 0, 2, 3]);
    let csi = segment("CSI", 7, &[&description[..], &sized(atheros_csi())].concat());
    sized(
        [&[0x15, 0x03, 0x15, 0x20, 2, 0, 2, 1, 0][..], &segment("RxSBasic", 6, &basic), &csi, &sized(packet())]
            .concat(),
    )
}

/// A newer Pi's datagram. Real parts count bins, and imaginary parts are `chain`.
pub fn datagram(bins: i16, sequence: u8, chain: u8) -> Vec<u8> {
    let width = 0xC0 | (bins.ilog2() as u8 - 4) << 3;
    let status = [sequence << 4, 0, chain, 0, 36, width, 0x65, 0];
    [&[0x11, 0x11, 0xC4, 0x08][..], &MAC, &status, &counting_words(bins, chain.into())].concat()
}

fn ip(datagram: &[u8]) -> Vec<u8> {
    let mut headers = [0; 28];
    put(&mut headers, 0, &[0x45]);
    put(&mut headers, 9, &[17]);
    put(&mut headers, 24, &(datagram.len() as u16 + 8).to_be_bytes());
    [&headers, datagram].concat()
}

/// Big-endian Ethernet, a millisecond between packets.
pub fn pcap(datagrams: &[Vec<u8>]) -> Vec<u8> {
    let mut bytes = [0xA1B2_C3D4, 0x2_0004, 0, 0, 65_535, 1].map(u32::to_be_bytes).concat();
    for (number, datagram) in (0..).zip(datagrams) {
        let packet = [&[0xFF; 12][..], &[8, 0], &ip(datagram)].concat();
        bytes.extend([9, 1000 * number, packet.len() as u32, packet.len() as u32].map(u32::to_be_bytes).concat());
        bytes.extend(packet);
    }
    bytes
}

/// The same packets and times as [`pcap`], as `-i any` in nanoseconds.
pub fn pcapng(datagrams: &[Vec<u8>]) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], tail: &[u8]| {
        let mut body: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).chain(tail.iter().copied()).collect();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_le_bytes();
        [&kind.to_le_bytes()[..], &length, &body, &length].concat()
    };
    let mut bytes =
        [block(0x0A0D_0D0A, &[0x1A2B_3C4D, 1, !0, !0], &[]), block(1, &[276, 0, 0x1_0009, 9], &[])].concat();
    for (number, datagram) in (0..).zip(datagrams) {
        let (packet, time_ns) = ([&[0; 20][..], &ip(datagram)].concat(), 9_000_000_000u64 + 1_000_000 * number);
        let length = packet.len() as u32;
        bytes.extend(block(6, &[0, (time_ns >> 32) as u32, time_ns as u32, length, length], &packet));
    }
    bytes
}

/// ESP32 values: each pair is imaginary 1, then its position modulo 100 as real.
pub fn esp_numbers(pairs: usize) -> Vec<u8> {
    (0..pairs).flat_map(|position| [1, (position % 100) as u8]).collect()
}

pub fn joined(numbers: &[u8], separator: &str) -> String {
    numbers.iter().map(u8::to_string).collect::<Vec<_>>().join(separator)
}

/// The address and the 19 fields that every classic dialect shares.
pub fn esp_status(forty_mhz: u8, secondary: u8) -> String {
    format!("AA:BB:CC:00:01:02,-40,11,1,7,{forty_mhz},1,1,0,0,0,0,-97,0,6,{secondary},1500000,0,83,0")
}

pub fn esp_line(pairs: usize, forty_mhz: u8, secondary: u8) -> String {
    format!(
        "CSI_DATA,9,{},{},1,\"[{}]\"\r\n",
        esp_status(forty_mhz, secondary),
        2 * pairs,
        joined(&esp_numbers(pairs), ",")
    )
}

pub fn npy(description: &str, fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': '{description}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn zipped(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::DEFLATE);
    for (name, bytes) in members {
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn mat_element(kind: u32, data: &[u8]) -> Vec<u8> {
    let padding = vec![0; data.len().next_multiple_of(8) - data.len()];
    [&kind.to_le_bytes()[..], &(data.len() as u32).to_le_bytes(), data, &padding].concat()
}

pub fn mat_matrix(name: &str, flags: u32, shape: &[u32], contents: &[Vec<u8>]) -> Vec<u8> {
    let shape: Vec<u8> = shape.iter().flat_map(|length| length.to_le_bytes()).collect();
    let head =
        [mat_element(6, &u64::from(flags).to_le_bytes()), mat_element(5, &shape), mat_element(1, name.as_bytes())];
    mat_element(14, &[head.concat(), contents.concat()].concat())
}

/// Complex doubles stored as bytes: real parts count elements, and imaginary parts are -1.
pub fn mat_complex(name: &str, shape: &[u32]) -> Vec<u8> {
    let real: Vec<u8> = (0..shape.iter().product()).map(|place: u32| place as u8).collect();
    mat_matrix(name, 0x806, shape, &[mat_element(2, &real), mat_element(1, &vec![0xFF; real.len()])])
}

pub fn mat(variables: &[Vec<u8>], compressed: bool) -> Vec<u8> {
    let mut bytes = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").into_bytes();
    for variable in variables {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(variable).unwrap();
        let packed = encoder.finish().unwrap();
        let element = mat_element(15, &packed);
        bytes.extend(if compressed { &element[..8 + packed.len()] } else { variable });
    }
    bytes
}

pub fn recording(frames: &[Frame]) -> Vec<u8> {
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    frames.iter().for_each(|frame| recorder.write(frame).unwrap());
    recorder.finish().unwrap()
}

pub fn npz(frames: &[Frame]) -> Vec<u8> {
    let mut output = Cursor::new(Vec::new());
    write_npz(frames, &mut output).unwrap();
    output.into_inner()
}

pub fn csv(frames: &[Frame]) -> Vec<u8> {
    let mut output = Vec::new();
    write_csv(frames, &mut output).unwrap();
    output
}

/// Six frames in each format that is a run of records.
pub fn record_samples() -> Vec<(&'static str, Vec<u8>)> {
    let datagrams: Vec<_> = (0..6).map(|sequence| datagram(64, sequence, 0)).collect();
    vec![
        ("intel", intel(5, 0, 0x24).repeat(6)),
        ("atheros", atheros(true).repeat(6)),
        ("feitcsi", feitcsi(56, 2).repeat(6)),
        ("picoscenes", picoscenes().repeat(6)),
        ("pcap", pcap(&datagrams)),
        ("pcapng", pcapng(&datagrams)),
        ("esp32", esp_line(64, 0, 0).repeat(6).into_bytes()),
        ("recording", recording(&random_frames(1, 6, &both_sides(1, 26, &[]), 1, 1))),
    ]
}

/// One sample of every format but MAT v7.3.
pub fn all_samples() -> Vec<(&'static str, Vec<u8>)> {
    let frames = random_frames(1, 6, &[-2, -1, 1, 2], 2, 2);
    let array = npy("<f2", true, "6,30,3", &[0x3C; 1080]);
    let cells = mat_matrix("csi", 1, &[2, 1], &[mat_complex("", &[1, 3, 30]), mat_complex("", &[2, 3, 30])]);
    let mut samples = record_samples();
    samples.extend([
        ("npz", npz(&frames)),
        ("npz-deflated", zipped(&[("csi", array.clone())])),
        ("npy", array),
        ("csv", csv(&frames)),
        ("mat", mat(&[mat_complex("h", &[6, 30])], false)),
        ("mat-deflated", mat(&[mat_complex("h", &[6, 30])], true)),
        ("mat-cells", mat(&[cells], false)),
    ]);
    samples
}

/// Real captures of the formats whose small samples leave parts of the parser out.
pub fn real_samples() -> Vec<(&'static str, Vec<u8>)> {
    let Some(folder) = shared_captures() else { return Vec::new() };
    [
        ("mat_v73/derived_intel.mat", usize::MAX),
        ("mat_v5/example.mat", usize::MAX),
        ("nexmon/example_4358.pcap", usize::MAX),
        ("picoscenes/picoscenes_ax200_example.csi", 4000),
        ("picoscenes/rx_by_iwl5300.csi", 4000),
        ("picoscenes/rx_by_usrpN210.csi", 40_000),
    ]
    .map(|(name, most)| (name, std::fs::read(folder.join(name)).unwrap().into_iter().take(most).collect()))
    .into()
}
