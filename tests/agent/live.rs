//! An ESP32 on a pseudo-terminal, Nexmon on a loopback socket and on stdin, and `tlpha record`.

use std::{
    fs::{self, File},
    io::Write,
    net::UdpSocket,
    os::unix::fs::symlink,
    process::Stdio,
};

use nix::{
    fcntl::OFlag,
    pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt},
};
use tlpha_core::{
    auth::Model,
    csi::{
        Complex32, Frame, UpperLayer,
        random::{complex_normal, generator},
    },
    protocol::{Settings, SourceKind},
};

use crate::{
    status::{address, press_ctrl_c, reading, says, sources_when, wait_until},
    support::{Agent, Client, Lab},
};

const MAC: [u8; 6] = [0xAA, 0xBB, 0xCC, 0, 1, 2];
pub const OWN_PLACE: u64 = 1;
pub const SPOOFER_PLACE: u64 = 2;
const BATCH: u64 = 20;

/// Frame `number` from a place: 64 bins in FFT order, with a phase of its own and noise.
pub fn channel(place: u64, number: u64) -> Vec<Complex32> {
    let (room, noise) = (&mut generator(place, 0), &mut generator(place, 1 + number));
    let (taps, phase) = ([(); 5].map(|()| complex_normal(room)), Complex32::cis(number as f32));
    let echo = |bin: i32, delay: usize| Complex32::cis(-std::f32::consts::TAU * (bin * delay as i32) as f32 / 64.0);
    let response = |bin| taps.iter().enumerate().map(|(delay, tap)| tap * echo(bin, delay)).sum::<Complex32>();
    (0..64).map(|bin| 12.0 * phase * response(bin) + 0.7 * complex_normal(noise)).collect()
}

fn esp32_line(place: u64, number: u64) -> String {
    let values: Vec<_> = channel(place, number).iter().map(|it| format!("{},{}", it.im as i8, it.re as i8)).collect();
    let status = format!("-40,11,0,0,0,1,1,0,0,0,0,-97,0,6,0,{},0,83,0", 10_000 * number);
    format!("CSI_DATA,{number},AA:BB:CC:00:01:02,{status},128,1,\"[{}]\"\r\n", values.join(","))
}

/// From a Raspberry Pi, at 20 MHz.
fn datagram(place: u64, number: u64) -> Vec<u8> {
    let mut bytes = [&[0x11, 0x11, 0xC4, 0x08][..], &MAC, &((number as u16) << 4).to_le_bytes()].concat();
    bytes.extend([0, 0, 36, 0xD0, 0x65, 0]);
    bytes.extend(channel(place, number).iter().flat_map(|it| [it.re as i16, it.im as i16]).flat_map(i16::to_le_bytes));
    bytes
}

/// For raw IP packets.
fn pcap_header() -> Vec<u8> {
    [0xA1B2_C3D4, 0x4_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat()
}

fn pcap_packet(datagram: &[u8], number: u64) -> Vec<u8> {
    let mut headers = [0; 28];
    (headers[0], headers[9]) = (0x45, 17);
    headers[24..26].copy_from_slice(&(datagram.len() as u16 + 8).to_be_bytes());
    let (length, number) = ((headers.len() + datagram.len()) as u32, number as u32);
    let record = [1_700_000_000 + number / 100, number % 100 * 10_000, length, length].map(u32::to_le_bytes).concat();
    [&record, &headers[..], datagram].concat()
}

/// Enrols the device from frames that `send` makes, and judges more of its own and a spoofer's.
pub fn drive_to_verdicts(client: &mut Client, mut send: impl FnMut(u64, u64)) {
    let mut next = 0;
    let mut hear = |place: u64, batches: u64| {
        let mut frames: Vec<Frame> = Vec::new();
        for _ in 0..batches {
            (next..next + BATCH).for_each(|number| send(place, number));
            frames.extend(client.arrivals(BATCH as usize).into_iter().map(|arrival| arrival.frame));
            next += BATCH;
        }
        assert!(
            frames.iter().all(|frame| frame.upper == UpperLayer::Absent && frame.id.as_str() == "aa:bb:cc:00:01:02")
        );
        frames
    };
    let (mut model, _) = Model::new(Settings::default()).enroll(hear(OWN_PLACE, 5)).unwrap();
    let mut accepted = |frames: Vec<Frame>| frames.iter().filter(|frame| model.judge(frame).is_accepted()).count();
    assert!(accepted(hear(OWN_PLACE, 2)) >= 38);
    assert_eq!(accepted(hear(SPOOFER_PLACE, 2)), 0);
}

/// A new terminal under the name `port`, as udev gives a board the same link each time.
fn plug_in(lab: &Lab) -> PtyMaster {
    let board = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC).unwrap();
    grantpt(&board).and_then(|()| unlockpt(&board)).unwrap();
    symlink(ptsname_r(&board).unwrap(), lab.path("port")).unwrap();
    board
}

#[test]
fn an_esp32_is_read_through_to_verdicts_and_again_after_it_was_unplugged() {
    let lab = Lab::new();
    let mut board = plug_in(&lab);
    let agent = lab.serve("--source esp32:port");
    let mut client = agent.client();
    write!(board, "rst:0x1 (POWERON_RESET)\r\n{}\r\n", &esp32_line(OWN_PLACE, 0)[..200]).unwrap();
    sources_when(&mut client, |sources| reading(&sources[0], "Skipped") == 2.0);
    drive_to_verdicts(&mut client, |place, number| board.write_all(esp32_line(place, number).as_bytes()).unwrap());

    fs::remove_file(lab.path("port")).unwrap();
    drop(board);
    sources_when(&mut client, |sources| says(&sources[0], "Plug it in again"));
    let mut board = plug_in(&lab);
    let sources = sources_when(&mut client, |sources| reading(&sources[0], "Reconnections") == 1.0);
    assert_eq!(reading(&sources[0], "Skipped"), 2.0);
    drive_to_verdicts(&mut client, |place, number| board.write_all(esp32_line(place, number).as_bytes()).unwrap());

    board.write_all(&[0xF8; 40_000]).unwrap();
    sources_when(&mut client, |sources| says(&sources[0], "check the baud rate"));
}

#[test]
fn nexmon_datagrams_are_read_through_to_verdicts_beside_a_silent_source() {
    let lab = Lab::new();
    let agent = lab.serve("--source nexmon:127.0.0.1:0 --source nexmon:127.0.0.1:0");
    let (mut client, socket) = (agent.client(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let addresses: Vec<String> = sources_when(&mut client, |_| true).iter().map(address).collect();
    socket.send_to(b"hello", &addresses[0]).unwrap();
    drive_to_verdicts(&mut client, |place, number| {
        _ = socket.send_to(&datagram(place, number), &addresses[1]).unwrap()
    });
    let sources = sources_when(&mut client, |sources| says(&sources[0], "No CSI arrives"));
    assert_eq!([0, 1].map(|source| reading(&sources[source], "Skipped")), [1.0, 0.0]);
}

#[test]
fn serve_simulates_until_its_stdin_turns_out_to_carry_pcap() {
    let lab = Lab::new();
    let mut command = lab.command("serve --port 0 --no-open");
    command.stdin(Stdio::piped());
    let mut agent = Agent::start(command);
    let (mut pipe, mut client) = (agent.process.stdin.take().unwrap(), agent.client());
    assert!(client.arrivals(5)[0].frame.id.as_str().starts_with("node-"));

    pipe.write_all(&[pcap_header(), pcap_packet(b"something else", 0)].concat()).unwrap();
    sources_when(&mut client, |sources| sources[0].name == "stdin" && reading(&sources[0], "Skipped") == 1.0);
    drive_to_verdicts(&mut client, |place, number| {
        pipe.write_all(&pcap_packet(&datagram(place, number), number)).unwrap()
    });
    drop(pipe);
    sources_when(&mut client, |sources| says(&sources[0], "The stream has ended."));
}

#[test]
fn serve_goes_on_simulating_when_its_stdin_is_empty_or_holds_no_capture() {
    let lab = Lab::new();
    fs::write(lab.path("text"), "no CSI here\n".repeat(5000)).unwrap();
    for stdin in [Stdio::null(), File::open(lab.path("text")).unwrap().into()] {
        let mut command = lab.command("serve --port 0 --no-open");
        command.stdin(stdin);
        let mut agent = Agent::start(command);
        let mut client = agent.client();
        client.arrivals(50);
        assert!(matches!(sources_when(&mut client, |_| true)[0].kind, SourceKind::Simulated(_)));
        press_ctrl_c(&mut agent.process);
    }
}

#[test]
fn a_piped_capture_is_recorded_with_its_times_and_then_enrolled() {
    let lab = Lab::new();
    for (name, place, numbers) in
        [("own", OWN_PLACE, 0..100), ("later", OWN_PLACE, 100..140), ("spoof", SPOOFER_PLACE, 0..40)]
    {
        let packets = numbers.flat_map(|number| pcap_packet(&datagram(place, number), number));
        fs::write(lab.path("piped"), [pcap_header(), packets.collect(), vec![1; 9]].concat()).unwrap();
        let mut record = lab.command(&format!("record -o {name}.tlrec"));
        let output = record.stdin(File::open(lab.path("piped")).unwrap()).output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("cut-off record: 1"));
    }
    let frames = lab.read("own.tlrec");
    assert!(frames.len() == 100 && (frames[99].time_s - frames[0].time_s - 0.99).abs() < 1e-5);
    lab.run("enroll own.tlrec -o model");
    assert!(lab.accepted("later.tlrec", "model") >= 0.95 && lab.accepted("spoof.tlrec", "model") == 0.0);
}

#[test]
fn record_stops_by_count_duration_end_or_ctrl_c_and_replaces_no_file() {
    let lab = Lab::new();
    lab.run("record --source sim,speed=100 --source sim:tl-pha --count 77 -o count");
    assert_eq!(lab.read("count").len(), 77);
    let before = lab.bytes("count");
    lab.fails("record --source sim --count 1 -o count", "count exists");
    assert_eq!(lab.bytes("count"), before);

    lab.run("record --source sim --duration 0.3 -o duration");
    lab.run("record --source replay:duration,once,speed=10 -o copy");
    assert!(lab.read("copy").iter().map(|it| &it.values).eq(lab.read("duration").iter().map(|it| &it.values)));

    let mut endless = lab.command("record --source sim -o stopped").stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| fs::metadata(lab.path("stopped")).is_ok_and(|file| file.len() > 20_000));
    press_ctrl_c(&mut endless);
    assert!(lab.run("inspect stopped").contains("skipped: 0"));

    lab.fails("record --source nexmon:127.0.0.1:0 --duration 0.05 -o nothing", "no frames came");
    assert!(!lab.path("nothing").exists());
}

#[test]
fn a_live_source_that_cannot_start_says_why() {
    let lab = Lab::new();
    for (spec, cause) in [
        ("esp32:absent", "cannot open absent; check its name"),
        ("esp32:absent,baud=0", "baud"),
        ("nexmon", "ADDRESS:PORT"),
        ("nexmon:5500", "invalid socket address"),
        ("stdin --source stdin", "only once"),
        ("push:http", "invalid value 'http'"),
    ] {
        lab.fails(&format!("record -o out --source {spec}"), cause);
    }
}
