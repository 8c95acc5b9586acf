//! NumPy, MATLAB and CSV files.

mod common;

use common::*;
use tlpha_csi::{Complex32, Frame};
use tlpha_formats::{FormatError, ReadOptions, spreadsheet_text, write_npz};

fn with_axes(axes: &str) -> ReadOptions {
    ReadOptions { axes: Some(axes.parse().unwrap()), ..ReadOptions::default() }
}

#[test]
fn exports_read_back_exactly() {
    for (seed, (rx, tx)) in (0..).zip([(1, 1), (3, 1), (1, 2), (3, 2)]) {
        // Enough frames to span several blocks.
        let mut frames = random_frames(seed, 700, &both_sides(1, 14, &[3]), rx, tx);
        assert_eq!(read(&npz(&frames)), (frames.clone(), Default::default()));
        frames.truncate(5);
        (frames[1].rssi_dbm, frames[2].sequence) = (Some(-40.5), Some(u64::MAX));
        assert_eq!(read(&csv(&frames)), (frames, Default::default()));
    }
    let mixed = [random_frames(0, 1, &[1], 1, 1), random_frames(0, 1, &[2], 1, 1)].concat();
    assert!(matches!(write_npz(&mixed, std::io::Cursor::new(Vec::new())), Err(FormatError::Unwritable(_))));
}

#[test]
fn unusable_frames_keep_their_place() {
    let mut frames = random_frames(0, 5, &[-1, 1], 1, 1);
    (frames[1].values[0].re, frames[2].values[1].im) = (f32::NAN, f32::NEG_INFINITY);
    frames[3].values.fill(Complex32::ZERO);
    for bytes in [npz(&frames), csv(&frames), recording(&frames)] {
        assert_eq!(read(&bytes).0.iter().map(Frame::is_usable).collect::<Vec<_>>(), [true, false, false, false, true]);
    }
}

#[test]
fn every_axis_order_and_memory_order_gives_the_same_frames() {
    let axes = [("frame", 7), ("subcarrier", 5), ("rx", 3), ("tx", 4), ("part", 2)];
    let orders = (0..5usize.pow(5)).map(|code| [1, 5, 25, 125, 625].map(|unit| code / unit % 5));
    for order in orders.filter(|order| (0..5).all(|axis| order.contains(&axis))) {
        for fortran_order in [false, true] {
            // Each element's digits are its indices, in the order of `axes`.
            let element = |mut place: u32| {
                let fastest_first = (0..5).map(|step| order[if fortran_order { step } else { 4 - step }]);
                let digits = fastest_first.map(|axis| {
                    let index = place % axes[axis].1;
                    place /= axes[axis].1;
                    index * 10u32.pow(4 - axis as u32)
                });
                f64::from(digits.sum::<u32>()).to_be_bytes()
            };
            let shape = order.map(|axis| axes[axis].1.to_string()).join(", ");
            let bytes = npy(">f8", fortran_order, &shape, &(0..840).flat_map(element).collect::<Vec<_>>());
            let frames = try_read(&bytes, &with_axes(&order.map(|axis| axes[axis].0).join(","))).unwrap().0;
            assert_eq!((frames.len(), value(&frames[6], 2, 1, 3)), (7, (64_130.0, 64_131.0)), "{order:?}");
        }
    }
}

#[test]
fn reads_each_type_of_element_and_id() {
    let long_double = [0, 0, 0, 0, 0, 0, 0, 0xC0, 0xFF, 0xBF, 0, 0, 0, 0, 0, 0];
    for (description, item, expected) in [
        ("<f2", vec![0x00, 0xBE], (-1.5, 0.0)),
        (">c8", [1.5f32, -2.0].map(f32::to_be_bytes).concat(), (1.5, -2.0)),
        ("<c16", [1.5f64, -2.0].map(f64::to_le_bytes).concat(), (1.5, -2.0)),
        ("<c32", long_double.repeat(2), (-1.5, -1.5)),
        ("|i1", vec![0xFD], (-3.0, 0.0)),
    ] {
        let bytes = zipped(&[("csi", npy(description, false, "1, 2, 1", &item.repeat(2)))]);
        assert_eq!(value(&read(&bytes).0[0], 0, 0, 0), expected, "{description}");
    }
    for (description, item, expected) in [
        ("<i8", i64::MIN.to_le_bytes().to_vec(), "-9223372036854775808"),
        ("|u1", vec![200], "200"),
        ("<f8", 3f64.to_le_bytes().to_vec(), "3"),
        ("|S18", b"AA-BB-CC-00-01-02\0".to_vec(), MAC_TEXT),
        (">U2", vec![0, 0, 0, 0xE9, 0, 0, 0, 0], "é"),
    ] {
        let bytes = zipped(&[("csi", npy("|u1", false, "1,1,1", &[1])), ("id", npy(description, false, "1,", &item))]);
        assert_eq!(read(&bytes).0[0].id.as_str(), expected);
    }
}

#[test]
fn ambiguous_axes_offer_choices_that_work() {
    let bytes = npy("|u1", false, "30, 64", &[1; 1920]);
    let Err(FormatError::AmbiguousAxes { shape, choices }) = try_read(&bytes, &ReadOptions::default()) else {
        panic!()
    };
    let count = |axes| try_read(&bytes, &ReadOptions { axes: Some(axes), ..ReadOptions::default() }).unwrap().0.len();
    assert_eq!((shape, choices.into_iter().map(count).collect::<Vec<_>>()), (vec![30, 64], vec![30, 64]));
    assert!(matches!(try_read(&bytes, &with_axes("frame,rx")), Err(FormatError::BadOption(_))));
}

#[test]
fn a_cut_off_array_gives_its_whole_frames() {
    let (frames, report) = read(&npy("|u1", false, "10, 52", &[1; 200]));
    assert_eq!((frames.len(), report.skipped_text().as_str()), (3, "cut-off record (7)"));
}

#[test]
fn refusals_name_their_cause() {
    let csi = ("csi", npy("|u1", false, "2,1,1", &[1, 1]));
    let mut flipped = npz(&random_frames(0, 9, &[-1, 1], 1, 1));
    flipped[250] ^= 1;
    for (bytes, cause) in [
        (vec![], "empty"),
        (b"Dear reader,\nhello.\n".to_vec(), "it is text"),
        (b"oops,9,2,3,4\n5,1,2,3,4".to_vec(), "add a header"),
        (b"frame,subcarrier,re,im\n0,0,1.5,2\n0,1,3,4".to_vec(), "names no run of values"),
        (zipped(&[csi.clone(), ("time", npy("<M8[ms]", false, "2,", &[0; 16]))]), "\"time\": an array's type"),
        (vec![0; 5000], "binary"),
        (b"\x1F\x8B\x08\0\0\0".to_vec(), "compressed"),
        (npy("|O", false, "2,", b"\x80\x04"), "pickled"),
        (zipped(&[csi.clone(), ("id", npy("|O", false, "2,", b"\x80\x04"))]), "pickled"),
        (zipped(&[csi.clone(), ("time", npy("|u1", false, "3,", &[1, 2, 3]))]), "`time` has shape [3]"),
        (zipped(&[csi])[..60].to_vec(), "cut off"),
        (zipped(&[("csi", npy("<c8", false, "1000000, 64, 4", &[0; 9999]))]), "inflates"),
        (npy("<c8", false, "99999999999999, 64, 4", &[]), "over the limit"),
        (flipped, "checksum"),
        (pcap(&[vec![0; 40]]), "not Nexmon's"),
    ] {
        assert!(refusal(&bytes).contains(cause), "{cause}: {}", refusal(&bytes));
    }
}

#[test]
fn mat_files_give_arrays_ids_and_a_choice_of_variable() {
    let ids = mat_matrix("id", 4, &[2, 3], &[mat_element(16, "abnö n".as_bytes())]);
    for compressed in [false, true] {
        let frames = read(&mat(&[ids.clone(), mat_complex("h", &[2, 30, 3])], compressed)).0;
        assert_eq!((frames[0].id.as_str(), frames[1].id.as_str()), ("an", "bön"));
        assert_eq!(value(&frames[1], -14, 2, 0), (123.0, -1.0));
    }
    let two = mat(&[mat_complex("a", &[2, 30]), mat_complex("b", &[3, 30])], true);
    assert!(refusal(&two).ends_with("a | b"));
    assert_eq!(
        try_read(&two, &ReadOptions { variable: Some("b".into()), ..ReadOptions::default() }).unwrap().0.len(),
        3
    );
    let cells = mat(&[mat_matrix("trace", 1, &[1, 1], &[mat_complex("", &[2, 3, 30])])], true);
    assert_eq!(value(&read(&cells).0[0], -14, 2, 1), (11.0, -1.0));
}

#[test]
fn tables_read_alike_however_they_were_saved() {
    for text in [
        "1.5+1j,2+0j,3+0j,4-2j\n",
        " (1.5+1j)  (2+0j)  (3+0j)  (4-2j)\r",
        "\u{FEFF}Lab 3, day 2\r\n\r\n0,1,2,3\r\n1.5+1i,2,3,4-2i,\r\n,,,\r\n",
        ",sc1,sc2,sc3,sc4,channel\n,,,,,MHz\n,-,-,-,-,-\n0,1.5+1J,2,3,4-2j,36\n",
        "sep=;\nre0;im0;re1;im1;re2;im2;re3;im3\n1,5;1;2;0;3;0;4;-2\n",
        "\"Q_3\"\tI_3\tI_0\tQ_0\tI_1\tQ_1\tI_2\tQ_2\n-2\t4\t1.5\t1\t2\t0\t3\t0",
    ] {
        let frames = read(text.as_bytes()).0;
        let values: Vec<_> = frames[0].values.iter().map(|value| (value.re, value.im)).collect();
        assert_eq!((frames.len(), values), (1, vec![(1.5, 1.0), (2.0, 0.0), (3.0, 0.0), (4.0, -2.0)]), "{text}");
    }
    let (frames, report) =
        read(b"Time (ms),MAC,-2,-1,1,2\n500,AA:BB:CC:00:01:02,1,2,3,4\n1,\"x,2\n2,y,1,2,?,4\n3,z,1,,3,4");
    assert_eq!((frames[0].time_s, frames[0].id.as_str(), value(&frames[0], 1, 0, 0)), (0.5, MAC_TEXT, (3.0, 0.0)));
    assert_eq!((frames.len(), frames[1].is_usable(), report.skipped.len()), (2, false, 2));
}

#[test]
fn text_stays_text_in_a_spreadsheet() {
    for text in ["=1+1", "+x", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1"] {
        assert_eq!(spreadsheet_text(text), format!("'{text}"));
    }
    for text in ["desk", "-1", MAC_TEXT, "'tis"] {
        assert_eq!(spreadsheet_text(text), text);
    }
}

#[test]
fn lists_beside_the_csi_are_found_in_a_struct_and_in_any_case() {
    let text = |name| mat_matrix(name, 4, &[2, 1], &[mat_element(16, b"ab")]);
    let numbers = |name, bytes: &[u8]| mat_matrix(name, 6, &[1, bytes.len() as u32], &[mat_element(2, bytes)]);
    let with_fields = |count: u32, fields: &[Vec<u8>]| {
        let names = [mat_element(5, &5u32.to_le_bytes()), mat_element(1, b"csi\0\0id\0\0\0time\0")];
        vec![mat_matrix("data", 2, &[1, count], &[&names, fields].concat())]
    };
    let record = |id: &[u8], time| {
        [mat_complex("", &[30, 3]), mat_matrix("", 4, &[1, 1], &[mat_element(16, id)]), numbers("", &[time])]
    };
    for variables in [
        with_fields(1, &[mat_complex("", &[2, 30, 3]), text(""), numbers("", &[5, 7])]),
        with_fields(2, &[record(b"a", 5), record(b"b", 7)].concat()),
        vec![mat_complex("CSI", &[2, 30, 3]), text("ID"), numbers("Time", &[5, 7])],
    ] {
        let frames = read(&mat(&variables, true)).0;
        let claims: Vec<_> = frames.iter().map(|frame| (frame.id.as_str(), frame.time_s)).collect();
        assert_eq!(claims, [("a", 5.0), ("b", 7.0)]);
    }
    let (frames, report) =
        read(&mat(&[mat_complex("csi", &[2, 30, 3]), numbers("labels", &[1, 2]), numbers("Time", &[9])], false));
    assert_eq!((frames[1].id.as_str(), frames[1].time_s), ("desk", 0.01));
    assert!(report.notes.iter().any(|note| note.ends_with(r#"not used: "Time" | "labels""#)), "{report:?}");
}

#[test]
fn unix_time_is_read_in_any_unit() {
    for per_second in [1, 1_000, 1_000_000, 1_000_000_000_i64] {
        let time = 1_700_000_000 * per_second;
        let array = zipped(&[
            ("csi", npy("|u1", false, "1,1,1", &[1])),
            ("time", npy("<i8", false, "1,", &time.to_le_bytes())),
        ]);
        for bytes in [array, format!("timestamp,a0,a1,a2,a3\n{time},1,2,3,4").into(), format!("{time},9,2,3,4").into()]
        {
            let frame = &read(&bytes).0[0];
            assert!(frame.time_s == 1.7e9 && frame.values.len() <= 4, "{frame:?}");
        }
    }
}

#[test]
fn times_counters_and_labels_never_become_subcarriers() {
    let table = |header: &str, row: &dyn Fn(usize, String) -> String| {
        let channel = |n: usize| [3, 5, 7, 11].map(|step| (20 + n * step % 13).to_string()).join(",");
        let rows: String = (0..50).map(|n| row(n, channel(n)) + "\n").collect();
        read(format!("{header}{rows}").as_bytes()).0.into_iter().map(|frame| frame.values).collect::<Vec<_>>()
    };
    let plain = table("", &|_, channel| channel);
    assert_eq!((plain.len(), plain[0].len()), (50, 4));
    assert_eq!(table("", &|_, channel| format!("1700000000,{channel}")), plain);
    assert_eq!(table("", &|n, channel| format!("{n},0.{n:02},{channel},{}", n / 25)), plain);
    assert_eq!(table("time,h_0_0,h_1_0,h_0_1,h_1_1,label\n", &|_, channel| format!("9,{channel},1")), plain);
    // A slow channel without noise rises too, and values may be as large as a time.
    assert_eq!(table("", &|n, _| format!("{n}.5,{n}.6,{n}.7,{n}.8,{}", 99 - n))[0].len(), 5);
    assert_eq!(table("", &|_, _| "2e9,3e9,0,0,0,4e9".into())[0].len(), 6);
}
