//! `tlpha send`.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tlpha_core::{
    csi::{Complex32, DeviceId},
    phy::{ReceiverChoice, sounder},
    protocol::check_range,
};
use tlpha_uhd::{RadioSettings, RadioTransmitter, TransmitHealth};
use tokio::sync::watch;

use crate::{
    counters::Signer,
    interrupt,
    iq::IqRecording,
    keys::parse_id,
    progress::{self, warn},
    radio::{UsrpSettings, Waveform},
};

const BURSTS_IN_A_FILE: u64 = 100;
/// Intervals on the air vary by this share either way, so that two senders cannot keep colliding.
const JITTER: f64 = 0.1;
/// Silence before and after each burst in a file, from which a receiver learns the DC.
const MARGIN_SAMPLES: usize = 256;
const NAP: Duration = Duration::from_millis(100);
const SILENCE_BLOCK_SAMPLES: usize = 1 << 16;

#[derive(clap::Args)]
pub struct Args {
    /// The device to send as. Its key must be on this machine
    #[arg(value_parser = parse_id)]
    id: DeviceId,
    /// freq=HZ, which has no default, and any of paper, rate, gain, channels, antenna and UHD's device arguments
    #[arg(value_name = "RADIO")]
    radio: Option<String>,
    /// Write NAME.sigmf-meta and NAME.sigmf-data, and use no radio
    #[arg(short, long, value_name = "NAME")]
    output: Option<PathBuf>,
    /// From the start of one burst to that of the next
    #[arg(long, value_name = "SECONDS", default_value_t = 0.01)]
    interval: f64,
    /// Stop after this many bursts [default: at Ctrl-C, or 100 in a file]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
}

pub fn run(args: &Args) -> Result<()> {
    check_range("the interval in seconds", args.interval, 0.0, 3600.0)?;
    let settings = UsrpSettings::parse(args.radio.as_deref().unwrap_or_default(), Waveform::Sounder)?;
    ensure!(settings.receiver != ReceiverChoice::Wifi, "only the sounder can be sent");
    ensure!(settings.recording.is_none(), "a sender records nothing; -o NAME writes its bursts to a file");
    let (antennas, most) = (settings.radio.channels.len(), sounder::MAX_TRANSMIT_ANTENNAS);
    ensure!(antennas <= most, "the sounder sends from 1 to {most} antennas, not {antennas}");
    settings.warning().inspect(|warning| warn(warning));
    let (signer, interrupted) = (Signer::new(&args.id)?, interrupt::watch()?);
    let mut sender = Sender { args, radio: &settings.radio, signer, interrupted };
    match &args.output {
        Some(name) => sender.write(name),
        None => sender.transmit(),
    }
}

struct Sender<'a> {
    args: &'a Args,
    radio: &'a RadioSettings,
    signer: Signer,
    interrupted: watch::Receiver<bool>,
}

impl Sender<'_> {
    /// The next burst, and a number from -1 to 1 that only the key's holders can foresee.
    fn burst(&mut self) -> Result<(Vec<Vec<Complex32>>, f64)> {
        let credential = self.signer.sign()?;
        let burst = sounder::transmit(&self.args.id, &credential, self.radio.channels.len())?;
        Ok((burst, f64::from(credential.tag[0]) / 127.5 - 1.0))
    }

    fn is_done(&self, bursts: u64, usual_count: u64) -> bool {
        bursts >= self.args.count.unwrap_or(usual_count) || *self.interrupted.borrow()
    }

    fn transmit(&mut self) -> Result<()> {
        let mut radio = RadioTransmitter::open(self.radio)?;
        let tuning = radio.tuning();
        let (frequency_mhz, rate_mhz) = (tuning.frequency_hz / 1e6, tuning.sample_rate_hz / 1e6);
        let (model, gain_db) = (&tuning.model, tuning.gain_db);
        eprintln!("sending on {frequency_mhz} MHz at {rate_mhz} MS/s, from a {model} with {gain_db} dB of gain");
        let mut last_sent = None;
        while !self.is_done(radio.health().bursts, u64::MAX) {
            let (burst, chance) = self.burst()?;
            let interval_s = self.args.interval * (1.0 + JITTER * chance);
            // The radio would wait out the interval itself, deaf to Ctrl-C.
            let is_early = |last: Instant| last.elapsed().as_secs_f64() + 3.0 * NAP.as_secs_f64() < interval_s;
            while last_sent.is_some_and(is_early) && !*self.interrupted.borrow() {
                thread::sleep(NAP);
            }
            if !*self.interrupted.borrow() {
                radio.send(&burst, interval_s)?;
                last_sent = Some(Instant::now());
            }
        }
        let TransmitHealth { bursts, late, underflows, lost_packets } = radio.finish()?;
        println!("{bursts} bursts, {late} late, {underflows} underflows, {lost_packets} lost packets");
        Ok(())
    }

    fn write(&mut self, name: &Path) -> Result<()> {
        let RadioSettings { sample_rate_hz, frequency_hz, ref channels, .. } = *self.radio;
        let mut recording = IqRecording::create(name, channels.len(), sample_rate_hz, frequency_hz)?;
        let busy_samples = MARGIN_SAMPLES + sounder::burst_samples(channels.len());
        let period_samples = (self.args.interval * sample_rate_hz).round() as usize;
        let pause_samples = period_samples.saturating_sub(busy_samples).max(MARGIN_SAMPLES);
        let (silence, mut bursts) = (vec![Complex32::ZERO; SILENCE_BLOCK_SAMPLES], 0);
        let bar = progress::bar("writing", self.args.count.unwrap_or(BURSTS_IN_A_FILE));
        while !self.is_done(bursts, BURSTS_IN_A_FILE) {
            recording.writer.write(&vec![&silence[..MARGIN_SAMPLES]; channels.len()])?;
            recording.writer.write(&self.burst()?.0.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
            for written in (0..pause_samples).step_by(silence.len()) {
                recording
                    .writer
                    .write(&vec![&silence[..silence.len().min(pause_samples - written)]; channels.len()])?;
            }
            bursts += 1;
            bar.inc(1);
        }
        recording.save_metadata()?;
        drop(bar);
        println!("{}: {bursts} bursts", recording.metadata_path.display());
        Ok(())
    }
}
