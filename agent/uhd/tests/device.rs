//! The real libuhd, with the test device behind it. These need Linux, `unshare`, `ip`, g++ and UHD's headers.
#![cfg(target_os = "linux")]

mod namespace;

use std::{fs, thread};

use namespace::{isolated, isolated_with};
use num_complex::Complex32;
use tlpha_phy::{ReceiverChoice, sounder, upper::Key};
use tlpha_uhd::{LIBRARY_VARIABLE, RadioReceiver, RadioSettings, RadioTransmitter, UhdError};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const RATE_HZ: f64 = 1e6;
/// The length of the looped file. It is prime, so that no gap is a multiple of it.
const PERIOD: u64 = 100_003;

fn scratch_file() -> String {
    format!("{SCRATCH}/{}.cf32", thread::current().name().unwrap())
}

fn settings(text: &str) -> RadioSettings {
    format!("type=tlpha_test,freq=2.437e9,rate={RATE_HZ},buffer=60,{text}").parse().unwrap()
}

/// A receiver that hears each sample's number in I and its channel's in Q, both scaled to stay below full scale.
fn counting(channels: u64, text: &str) -> RadioReceiver {
    let values = (0..PERIOD).flat_map(|number| (0..channels).flat_map(move |channel| [number, channel]));
    fs::write(scratch_file(), values.flat_map(|value| (value as f32 / 131_072.0).to_le_bytes()).collect::<Vec<_>>())
        .unwrap();
    RadioReceiver::open(&settings(&format!("channels={channels},file={},loop=1,lead=0,{text}", scratch_file())))
        .unwrap()
}

/// Checks that every sample is where the gaps say it is. Returns each gap, and whether the phase was in doubt there.
fn follow(receiver: &mut RadioReceiver, expected: &mut Option<u64>, seconds: f64) -> Vec<(u64, bool)> {
    let (mut gaps, end) = (Vec::new(), receiver.health().samples + (seconds * RATE_HZ) as u64);
    while receiver.health().samples < end {
        let block = receiver.receive().unwrap();
        let Some(first) = block.channels[0].first() else { continue };
        gaps.extend(block.gap.map(|missing| (missing, block.phase_may_have_changed)));
        let start = expected.unwrap_or((first.re * 131_072.0) as u64) + block.gap.unwrap_or(0);
        for (channel, samples) in block.channels.iter().enumerate() {
            let truth = (start..).map(|number| Complex32::new((number % PERIOD) as f32, channel as f32) / 131_072.0);
            assert!(samples.iter().zip(truth).all(|(sample, truth)| *sample == truth), "at sample {start}");
        }
        *expected = Some(start + block.channels[0].len() as u64);
    }
    gaps
}

/// The next sample of each channel.
fn first_samples(receiver: &mut RadioReceiver) -> Vec<Complex32> {
    loop {
        if let Some(samples) =
            receiver.receive().unwrap().channels.iter().map(|channel| channel.first().copied()).collect()
        {
            return samples;
        }
    }
}

fn refusal(text: &str) -> UhdError {
    RadioReceiver::open(&settings(text)).err().unwrap()
}

#[test]
fn reports_the_library_and_its_radios() {
    isolated(|| {
        assert!(tlpha_uhd::library_info().unwrap().version.starts_with("4."));
        assert_eq!(tlpha_uhd::find_radios("type=tlpha_test").unwrap(), ["type=tlpha_test,serial=TEST1"]);
        assert_eq!(refusal("type=absent"), UhdError::NoRadio("type=tlpha_test,buffer=60,type=absent".into()));
    });
}

#[test]
fn without_the_library_the_error_says_what_to_install() {
    isolated_with(&[(LIBRARY_VARIABLE, "/absent/libuhd.so")], || {
        let message = refusal("").to_string();
        assert!(message.contains("/absent/libuhd.so") && message.contains("apt install uhd-host"), "{message}");
    });
}

#[test]
fn two_channels_start_together_without_junk_or_dc() {
    isolated(|| {
        let mut receiver = counting(2, "gain=200,antenna=RX2,subdev=A:A A:B,dc=0.1");
        assert_eq!(follow(&mut receiver, &mut None, 0.3), []);
        let tuning = receiver.tuning();
        assert_eq!((tuning.model.as_str(), tuning.gain_db, tuning.sample_rate_hz), ("B210", 76.0, RATE_HZ));
    });
}

#[test]
fn every_fault_is_counted_and_its_gap_measured() {
    isolated(|| {
        let mut receiver = counting(2, "late_command=1,overflow=0.05,lost_packet=0.1,timeout=0.15,stall=0.2");
        let gaps = follow(&mut receiver, &mut None, 0.4);
        assert_eq!((gaps.len(), gaps[0], gaps[1], gaps[2].1), (3, (20_000, false), (2040, false), true));
        let health = receiver.health();
        assert_eq!((health.overflows, health.lost_packets, health.stalls), (1, 1, 1));
        assert!(health.late_commands >= 1 && health.timeouts >= 1);
        assert_eq!(health.missing_samples, gaps.iter().map(|gap| gap.0).sum());
    });
}

#[test]
fn a_slow_reader_overflows_and_is_not_taken_for_a_stall() {
    isolated(|| {
        let (mut receiver, mut expected) = (counting(1, "buffer=0.2"), None);
        follow(&mut receiver, &mut expected, 0.01);
        thread::sleep(std::time::Duration::from_millis(1200));
        assert!(follow(&mut receiver, &mut expected, 0.01)[0].0 > 1_000_000);
        assert!(receiver.health().overflows > 0 && receiver.health().stalls == 0);
    });
}

#[test]
fn a_radio_that_is_gone_ends_in_an_error() {
    isolated(|| {
        let failure = |fault| {
            let mut receiver = counting(1, fault);
            std::iter::repeat_with(|| receiver.receive().err()).flatten().next().unwrap()
        };
        assert!(failure("unplug=0.02").to_string().contains("LIBUSB_ERROR_NO_DEVICE"));
        assert_eq!(failure("dead=0.02"), UhdError::Stalled(4));
    });
}

#[test]
fn frequency_and_gain_change_while_running() {
    isolated(|| {
        let (mut receiver, mut expected) = (counting(2, "gain=30,file_gain=30,file_freq=2.437e9"), None);
        follow(&mut receiver, &mut expected, 0.02);
        assert!(matches!(receiver.set_frequency(9e9), Err(UhdError::Frequency { .. })));
        assert!(matches!(follow(&mut receiver, &mut expected, 0.02)[..], [(1.., true)]));

        receiver.set_gain(10.0).unwrap();
        assert!((first_samples(&mut receiver)[1].im * 131_072.0 - 0.1).abs() < 1e-6);
        receiver.set_frequency(5.18e9).unwrap();
        assert_eq!((first_samples(&mut receiver)[0], receiver.tuning().frequency_hz), (Complex32::ZERO, 5.18e9));
    });
}

#[test]
fn several_radios_need_and_use_a_shared_clock() {
    isolated(|| {
        assert_eq!(refusal("model=x310,boards=2,channels=4"), UhdError::Unsynchronised);
        assert_eq!(follow(&mut counting(4, "model=x310,boards=2,clock=external,time=external"), &mut None, 0.1), []);
    });
}

#[test]
fn what_the_hardware_cannot_do_is_named() {
    isolated(|| {
        assert!(matches!(refusal("model=x310,master_clock_rate=184.32e6,rate=20e6"), UhdError::Rate { .. }));
        assert!(refusal("channels=2,rate=40e6").to_string().contains("master clock"));
        assert!(refusal("antenna=J9").to_string().contains("no antenna J9"));
        assert_eq!(refusal("channels=3"), UhdError::Channel { channel: 2, count: 2 });
        assert_eq!(refusal("unlocked=lo"), UhdError::OscillatorUnlocked(2.437e9));
        assert_eq!(refusal("clock=external,unlocked=ref"), UhdError::ReferenceUnlocked(0));
        let offset_hz = |text| RadioReceiver::open(&settings(text)).unwrap().tuning().lo_offset_hz.round();
        assert_eq!((offset_hz("rate=20e6"), offset_hz("rate=20e6,channels=2")), (11e6, 0.0));
    });
}

/// The samples that were sent on each of two channels, without the zeros.
fn sent() -> [Vec<f32>; 2] {
    let values: Vec<f32> =
        fs::read(scratch_file()).unwrap().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    [0, 2].map(|first| values[first..].iter().copied().step_by(4).filter(|&value| value != 0.0).collect())
}

#[test]
fn bursts_are_timed_and_go_only_to_the_frequency_given() {
    isolated(|| {
        let settings = settings(&format!("channels=2,gain=12,late_burst=1,tx_file={}", scratch_file()));
        let open = |frequency_hz| RadioTransmitter::open(&RadioSettings { frequency_hz, ..settings.clone() });
        assert_eq!(open(None).err(), Some(UhdError::NoFrequency));
        assert!(matches!(open(Some(7e9)), Err(UhdError::Frequency { .. })));

        let mut transmitter = open(Some(3.5e9)).unwrap();
        for level in [0.1, 0.2, 0.3] {
            transmitter.send(&[vec![level.into(); 2], vec![(-level).into(); 2]], 0.02).unwrap();
        }
        let health = transmitter.finish().unwrap();
        assert_eq!((health.bursts, health.late), (3, 1));
        assert_eq!(sent(), [[0.2, 0.2, 0.3, 0.3], [-0.2, -0.2, -0.3, -0.3]]);
        let log = fs::read_to_string(scratch_file() + ".log").unwrap();
        let log: Vec<f64> = log.split_whitespace().map(|number| number.parse().unwrap()).collect();
        assert!(log[3] - log[0] > 0.0199 && log[1..3] == [3.5e9, 12.0], "{log:?}");
    });
}

#[test]
fn a_b210_sends_zeros_on_a_second_channel_while_it_receives_on_two() {
    isolated(|| {
        let receive = settings(&format!("channels=2,tx_file={}", scratch_file()));
        let (mut receiver, mut transmitter) = tlpha_uhd::open_duplex(&receive, &settings("")).unwrap();
        transmitter.send(&[vec![Complex32::ONE]], 0.0).unwrap();
        transmitter.finish().unwrap();
        assert_eq!((sent(), first_samples(&mut receiver)[0]), ([vec![1.0], vec![]], Complex32::ZERO));
    });
}

#[test]
fn sounder_bursts_pass_through_both_directions_at_20_megasamples() {
    isolated(|| {
        let (id, key) = ("sensor".into(), Key([1; 32]));
        let radio = |text: &str| settings(&format!("rate=20e6,channels=2,{text}={}", scratch_file()));
        let mut transmitter = RadioTransmitter::open(&radio("tx_file")).unwrap();
        for counter in 0..5 {
            transmitter.send(&sounder::transmit(&id, &key.sign(&id, counter), 2).unwrap(), 0.01).unwrap();
        }
        let sent = 5 - transmitter.finish().unwrap().late;

        let mut radio = RadioReceiver::open(&radio("dc=0.2,phase_jumps=1,file")).unwrap();
        let (mut receiver, mut frames) = (ReceiverChoice::Sounder(Default::default()).build(2).unwrap(), Vec::new());
        while radio.health().samples < 2_000_000 {
            frames.extend(receiver.push(&radio.receive().unwrap().channels, None));
        }
        assert!(sent > 0 && frames.len() as u64 == sent && frames.iter().all(|frame| frame.id == id));
    });
}
