//! Each transmitter, through the air model, into its receiver.

use tlpha_csi::{Complex32, DeviceId, Frame, UpperLayer, random};
use tlpha_phy::{
    Health, PhyError, ReceiverChoice,
    air::{Air, Link, LinkSettings, MARGIN_SAMPLES, estimation_error},
    sounder::{self, Estimator, SounderSettings},
    upper::{Key, Verifier},
    wifi::{self, Format, WifiReceiver, mac},
};

const SENDER: [u8; 6] = [2, 0, 0, 0, 0, 9];
const KEY: Key = Key([7; 32]);

fn mpdu(sequence: u16, bytes: usize) -> Vec<u8> {
    let mut generator = random::generator(sequence.into(), 9);
    mac::data_mpdu(SENDER, sequence, &(28..bytes).map(|_| random::index(&mut generator, 256) as u8).collect::<Vec<_>>())
}

fn wifi_link(rx: usize, offset_ppm: f64, seed: u64) -> Link {
    Link::draw(LinkSettings { carrier_hz: 5.8e9, offset_ppm, rx, ..Default::default() }, seed).unwrap()
}

fn burst(key: &Key, counter: u64, tx: usize) -> Vec<Vec<Complex32>> {
    let id = DeviceId::from("sensor-é");
    sounder::transmit(&id, &key.sign(&id, counter), tx).unwrap()
}

fn both() -> [ReceiverChoice; 2] {
    [ReceiverChoice::Wifi, ReceiverChoice::Sounder(SounderSettings::default())]
}

/// Twelve packets on two antennas, numbered from 0.
fn traffic(choice: ReceiverChoice) -> Air {
    let mut air = Air::new(2, 25.0, 1);
    for number in 0..12 {
        air.idle(37 * number);
        let packet = match choice {
            ReceiverChoice::Wifi => {
                vec![wifi::transmit(Format::Legacy { rate_mbps: 12 }, &mpdu(number as u16, 300), number as u8).unwrap()]
            }
            ReceiverChoice::Sounder(_) => burst(&KEY, number as u64, 1),
        };
        air.send(&wifi_link(2, 35.0, number as u64), &packet);
    }
    air
}

fn receive(choice: ReceiverChoice, samples: &[Vec<Complex32>], block: usize) -> (Vec<Frame>, Health) {
    let (mut receiver, mut frames) = (choice.build(samples.len()).unwrap(), Vec::new());
    for from in (0..samples[0].len()).step_by(block) {
        let slices: Vec<_> = samples.iter().map(|antenna| &antenna[from..antenna.len().min(from + block)]).collect();
        frames.extend(receiver.push(&slices, None));
    }
    frames.extend(receiver.finish(None));
    (frames, receiver.health())
}

fn sequences(frames: &[Frame]) -> Vec<u64> {
    frames.iter().filter_map(|frame| frame.sequence).collect()
}

fn error_db(frames: &[Frame], link: &Link) -> f32 {
    let errors = frames.iter().map(|frame| link.estimation_error(frame));
    10.0 * (errors.sum::<f32>() / frames.len() as f32).log10()
}

#[test]
fn every_wifi_format_survives_fading_and_40_ppm() {
    let legacy = [6, 9, 12, 18, 24, 36, 48, 54].map(|rate_mbps| Format::Legacy { rate_mbps });
    let ht = (0..32).map(|n| Format::Ht { mcs: n % 8, short_guard: n & 8 > 0, aggregated: n & 16 > 0 });
    for (seed, format) in (0..).zip(legacy.into_iter().chain(ht)) {
        let aggregated = matches!(format, Format::Ht { aggregated: true, .. });
        let mpdus = if aggregated { vec![mpdu(1, 501), mpdu(2, 30), mpdu(3, 999)] } else { vec![mpdu(1, 1500)] };
        let psdu = if aggregated { mac::aggregate(&mpdus).unwrap() } else { mpdus[0].clone() };
        let antennas = 1 + seed as usize % 3;
        let mut air = Air::new(antennas, 34.0, seed);
        let link = wifi_link(antennas, if seed % 2 == 0 { 40.0 } else { -40.0 }, seed);
        air.send(&link, &[wifi::transmit(format, &psdu, seed as u8).unwrap()]);
        let packets = WifiReceiver::new(antennas).unwrap().packets(&air.block());
        assert_eq!(packets.iter().map(|found| (found.format, &found.mpdus)).collect::<Vec<_>>(), [(format, &mpdus)]);
        assert!((packets[0].time_s * 20e6 - MARGIN_SAMPLES as f64).abs() < 4.0);
    }
}

#[test]
fn the_longest_packets_follow_the_sample_clock() {
    let aggregate = mac::aggregate(&vec![mpdu(1, 4000); 12]).unwrap();
    let fastest = Format::Ht { mcs: 7, short_guard: true, aggregated: true };
    for (format, psdu, snr_db, count) in
        [(Format::Legacy { rate_mbps: 6 }, mpdu(1, 4095), 8.0, 1), (fastest, aggregate, 30.0, 12)]
    {
        for offset_ppm in [-60.0, 60.0] {
            let mut air = Air::new(2, snr_db, 3);
            air.send(&wifi_link(2, offset_ppm, 3), &[wifi::transmit(format, &psdu, 1).unwrap()]);
            assert_eq!(WifiReceiver::new(2).unwrap().packets(&air.block())[0].mpdus.len(), count);
        }
    }
}

#[test]
fn a_wifi_packet_needs_no_short_training() {
    let packet = wifi::transmit(Format::Legacy { rate_mbps: 24 }, &mpdu(5, 100), 0).unwrap();
    for offset_ppm in [-40.0, 0.0, 40.0] {
        let mut air = Air::new(1, 25.0, 1);
        air.send(&wifi_link(1, offset_ppm, 1), &[packet[160..].to_vec()]);
        assert_eq!(sequences(&receive(ReceiverChoice::Wifi, &air.samples, 999).0), [5]);
    }
}

#[test]
fn wifi_without_a_checksum_or_one_sender_is_counted_and_never_attributed() {
    let mut damaged = mpdu(1, 100);
    damaged[50] ^= 1;
    let acknowledgement = b"\xd4\0\0\0\xe4\x90\x7e\x15\x2a\x16\x8c\xf6\x11\xe3".to_vec();
    let two_senders = mac::aggregate(&[mpdu(1, 40), mac::data_mpdu([4; 6], 1, &[])]).unwrap();
    let half_good = mac::aggregate(&[damaged.clone(), mpdu(8, 40)]).unwrap();
    let mut air = Air::new(1, 30.0, 1);
    for (psdu, aggregated) in [(damaged, false), (acknowledgement, false), (two_senders, true), (half_good, true)] {
        let format = Format::Ht { mcs: 1, short_guard: false, aggregated };
        air.send(&wifi_link(1, 10.0, 1), &[wifi::transmit(format, &psdu, 0).unwrap()]);
    }
    let (frames, health) = receive(ReceiverChoice::Wifi, &air.samples, 999);
    assert_eq!((sequences(&frames), frames[0].id.as_str()), (vec![8], "02:00:00:00:00:09"));
    assert_eq!((health.frames, health.checksum_failures, health.unattributed), (1, 1, 2));
    assert!((health.frequency_offset_hz.unwrap() - 58e3).abs() < 2e3 && (health.snr_db.unwrap() - 30.0).abs() < 2.0);
}

#[test]
fn block_boundaries_change_nothing() {
    for choice in both() {
        let air = traffic(choice);
        let whole = receive(choice, &air.samples, usize::MAX / 2);
        assert_eq!(sequences(&whole.0), (0..12).collect::<Vec<_>>());
        for block in [1, 15, 16, 511, 4097, 8193] {
            assert!(receive(choice, &air.samples, block) == whole, "{choice:?} in blocks of {block}");
        }
    }
}

#[test]
fn a_gap_moves_time_on_and_loses_only_the_packet_it_cuts() {
    for choice in both() {
        let air = traffic(choice);
        let (whole, _) = receive(choice, &air.samples, 4096);
        // For the sounder, the cut falls after the checksum and within the sounding.
        let cut = (whole[5].time_s * 20e6) as usize + 1600;
        let mut receiver = choice.build(2).unwrap();
        let mut frames = receiver.push(&[&air.samples[0][..cut], &air.samples[1][..cut]], None);
        frames.extend(receiver.gap(100, None));
        frames.extend(receiver.push(&[&air.samples[0][cut + 100..], &air.samples[1][cut + 100..]], None));
        frames.extend(receiver.finish(None));
        let times = |frames: &[Frame]| frames.iter().map(|frame| frame.time_s).collect::<Vec<_>>();
        assert_eq!(times(&frames), times(&[&whole[..5], &whole[6..]].concat()));
        assert_eq!((receiver.health().gaps, receiver.health().missing_samples), (1, 100));
    }
}

#[test]
fn junk_gives_no_frames_and_leaves_the_receiver_working() {
    let mut noise = Air::new(1, 0.0, 5);
    noise.idle(200_000);
    let constants =
        [0.0, 0.3, 1.0, 1e-30, 1e30, f32::NAN, f32::INFINITY].map(|value| vec![Complex32::new(value, -value); 5000]);
    let tone = (0..20_000).map(|time| Complex32::cis(time as f32 * 0.3) * 0.5).collect();
    let loud = noise.samples[0][..20_000].iter().map(|sample| sample * 1e9).collect();
    let junk = [constants.concat(), tone, loud, noise.samples.remove(0)].concat();
    for choice in both() {
        let samples: Vec<_> = traffic(choice).samples.iter().map(|antenna| [&junk[..], antenna].concat()).collect();
        let (frames, health) = receive(choice, &samples, 3000);
        assert_eq!(sequences(&frames), (0..12).collect::<Vec<_>>());
        assert!(frames.iter().all(Frame::is_usable) && health.clipped_values >= 20_000);
        assert_eq!((health.invalid_values, health.checksum_failures), (60_000, 0));
    }
}

#[test]
fn dc_scale_and_a_dead_antenna_do_not_matter() {
    for choice in both() {
        let mut air = traffic(choice);
        air.samples[1].fill(Complex32::ZERO);
        let (clean, _) = receive(choice, &air.samples, 4096);
        for (scale, dc) in [(1e-6, 0.0), (3e4, 0.0), (1.0, 0.5), (0.001, 0.5)] {
            let change = |antenna: &Vec<Complex32>| antenna.iter().map(|sample| sample * scale + dc).collect();
            let (frames, _) = receive(choice, &air.samples.iter().map(change).collect::<Vec<_>>(), 4096);
            assert_eq!(sequences(&frames), (0..12).collect::<Vec<_>>(), "{choice:?} times {scale} plus {dc}");
            let values: Vec<_> = frames[11].values.iter().map(|value| value / scale).collect();
            assert!(estimation_error(&values, &clean[11].values, clean[11].layout.subcarriers()) < 1e-3);
        }
    }
}

#[test]
fn only_the_right_key_and_a_new_counter_verify() {
    let link = Link::draw(LinkSettings { rx: 2, tx: 2, ..Default::default() }, 1).unwrap();
    let mut air = Air::new(2, 20.0, 1);
    for (key, counter) in [(KEY, 5), (KEY, 5), (Key([8; 32]), 9), (KEY, 6)] {
        air.send(&link, &burst(&key, counter, 2));
    }
    let mut keys = Verifier::default();
    keys.insert("sensor-é".into(), KEY, None);
    let mut receiver = both()[1].build(2).unwrap();
    let frames = [receiver.push(&air.block(), Some(&mut keys)), receiver.finish(Some(&mut keys))].concat();
    let findings: Vec<_> = frames.iter().map(|frame| frame.upper).collect();
    assert_eq!(findings, [UpperLayer::Verified, UpperLayer::Failed, UpperLayer::Failed, UpperLayer::Verified]);
    assert!(receive(both()[1], &air.samples, 999).0.iter().map(|frame| frame.upper).eq([UpperLayer::Absent; 4]));
}

#[test]
fn bursts_decode_in_every_fading_draw() {
    for (rx, tx, delay_spread_s) in [(2, 1, 30e-9), (2, 2, 30e-9), (1, 2, 30e-9), (2, 2, 150e-9), (2, 8, 0.0)] {
        let mut air = Air::new(rx, 12.0, 1);
        for seed in 0..200 {
            let settings =
                LinkSettings { rx, tx, delay_spread_s, offset_ppm: seed as f64 * 0.4 - 40.0, ..Default::default() };
            air.send(&Link::draw(settings, seed).unwrap(), &burst(&KEY, seed, tx));
        }
        assert_eq!(receive(both()[1], &air.samples, 4096).0.len(), 200, "{rx} x {tx} at {delay_spread_s}");
    }
}

#[test]
fn a_collision_with_the_sounding_alone_gives_no_frame() {
    let mut samples = burst(&KEY, 1, 1);
    let other = wifi::transmit(Format::Legacy { rate_mbps: 6 }, &mpdu(1, 100), 0).unwrap();
    samples[0].iter_mut().rev().zip(&other[1000..1300]).for_each(|(sample, other)| *sample += other);
    let (frames, health) = receive(both()[1], &samples, 999);
    assert_eq!((frames.len(), health.checksum_failures), (0, 1));
}

#[test]
fn estimates_are_within_1_db_of_theory() {
    // Two symbols are averaged, and the signal fills 13/16 of the band that the noise does.
    let theory_db = |snr_db: f32| 10.0 * (13.0_f32 / 32.0).log10() - snr_db;
    for (sample_rate_hz, antennas, offset_ppm, snr_db) in
        [(20e6, 2, 40.0, 5.0), (2e6, 8, -40.0, 5.0), (2e6, 4, 80.0, 25.0)]
    {
        let settings = LinkSettings { sample_rate_hz, offset_ppm, rx: antennas, tx: antennas, ..Default::default() };
        let (link, mut air) = (Link::draw(settings, 4).unwrap(), Air::new(antennas, snr_db, 4));
        for counter in 0..20 {
            air.idle(2000);
            air.send(&link, &burst(&KEY, counter, antennas));
        }
        let [plain, scaled, denoised] = [Estimator::LeastSquares, Estimator::ScaledLeastSquares, Estimator::Denoised]
            .map(|estimator| {
                let (frames, _) =
                    receive(ReceiverChoice::Sounder(SounderSettings { sample_rate_hz, estimator }), &air.samples, 4096);
                assert_eq!(frames.len(), 20);
                error_db(&frames, &link)
            });
        assert!((plain - theory_db(snr_db)).abs() < 1.0, "{plain} dB with {settings:?}");
        assert!(scaled < plain + 0.01 && denoised < plain - 6.0, "{plain}, {scaled} and {denoised} dB");
    }
    let (link, mut air) = (wifi_link(2, 40.0, 4), Air::new(2, 20.0, 4));
    for sequence in 0..20 {
        air.send(&link, &[wifi::transmit(Format::Legacy { rate_mbps: 6 }, &mpdu(sequence, 40), 0).unwrap()]);
    }
    assert!((error_db(&receive(ReceiverChoice::Wifi, &air.samples, 4096).0, &link) - theory_db(20.0)).abs() < 1.0);
}

#[test]
fn impossible_settings_are_refused() {
    let credential = KEY.sign(&"a".into(), 0);
    assert_eq!(sounder::transmit(&"a".into(), &credential, 9), Err(PhyError::TransmitAntennas(9)));
    assert_eq!(sounder::transmit(&"a".repeat(41).as_str().into(), &credential, 1), Err(PhyError::IdLength(41)));
    assert_eq!(wifi::transmit(Format::Legacy { rate_mbps: 6 }, &[0; 4096], 0), Err(PhyError::WifiLength(4096)));
    assert!(wifi::transmit(Format::Legacy { rate_mbps: 11 }, &[0], 0).is_err());
    assert_eq!(ReceiverChoice::Wifi.build(0).err(), Some(PhyError::ReceiveAntennas(0)));
    assert!(
        ReceiverChoice::Sounder(SounderSettings { sample_rate_hz: f64::NAN, ..Default::default() }).build(1).is_err()
    );
}

#[test]
fn newer_wifi_formats_are_counted_apart_from_damage() {
    let legacy = wifi::transmit(Format::Legacy { rate_mbps: 6 }, &mpdu(1, 100), 0).unwrap();
    let ht = wifi::transmit(Format::Ht { mcs: 0, short_guard: false, aggregated: false }, &mpdu(1, 100), 0).unwrap();
    // After SIGNAL, 802.11ac sends a symbol on the I axis and one on Q. 802.11ax sends SIGNAL again.
    let ac = [&legacy[..480], &ht[480..]].concat();
    let ax = [&legacy[..400], &legacy[320..400], &legacy[480..]].concat();
    let (frames, health) = receive(ReceiverChoice::Wifi, &[[ac, ax].concat()], 999);
    assert_eq!((frames.len(), health.unsupported, health.checksum_failures), (0, 2, 0));
}

#[test]
fn workloads_decode_whole() {
    for choice in [ReceiverChoice::Wifi, ReceiverChoice::Sounder(SounderSettings::PAPER)] {
        let workload = tlpha_phy::Workload::new(choice, 2).unwrap();
        assert_eq!(workload.run().frames, workload.packets as u64);
    }
}

#[test]
fn narrowband_senders_are_seldom_taken_for_damaged_packets() {
    let mut noise = Air::new(1, 10.0, 1);
    noise.idle(400_000);
    let resonate = |state: &mut Complex32, sample: &Complex32| {
        *state = *state * Complex32::from_polar(0.95, 0.9) + sample * 0.05;
        Some(*state)
    };
    let narrow = noise.samples[0].iter().scan(Complex32::ZERO, resonate).collect();
    for choice in both() {
        // By periodicity alone there would be dozens.
        assert!(receive(choice, std::slice::from_ref(&narrow), 4096).1.checksum_failures <= 3);
    }
}

#[test]
fn packets_are_found_over_a_weaker_spur() {
    for choice in both() {
        let mut air = traffic(choice);
        for antenna in &mut air.samples {
            (0..).zip(antenna).for_each(|(time, sample)| *sample += Complex32::cis(time as f32 * 0.7) * 0.02);
        }
        assert_eq!(receive(choice, &air.samples, 4096).0.len(), 12, "{choice:?}");
    }
}
