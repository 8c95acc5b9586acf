//! A USRP, through either receiver.
//!
//! ```text
//! listen --samples--> decode --frames--> poll, which saves the counters
//!        \-samples--> record
//! ```
//!
//! Each stage has a thread, and none waits for the next: what finds no room is dropped and counted.

mod decode;
mod health;
mod listen;
mod record;
mod tap;

use std::{
    sync::mpsc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use tlpha_core::{
    phy::ReceiverChoice,
    protocol::{Arrival, SourceCommand, SourceStatus},
};
use tlpha_uhd::{RadioReceiver, Tuning};

use self::{
    decode::{Decoded, Keyring},
    health::SharedHealth,
    listen::{Listener, Order},
    tap::Tap,
};
use super::{Source, meter::Meter};
use crate::{counters, iq::IqRecording, progress::warn, radio::UsrpSettings};

/// The counters of all the frames of this long are saved in one write.
const TICK: Duration = Duration::from_millis(40);
/// Each batch comes from about 2 ms of samples.
const QUEUED_BATCHES: usize = 4096;
const TUNING_TIME: Duration = Duration::from_secs(10);

struct Usrp {
    settings: UsrpSettings,
    health: SharedHealth,
    meter: Meter,
    batches: mpsc::Receiver<Decoded>,
    /// Dropping it stops the radio, and with it the other stages.
    orders: Option<mpsc::SyncSender<Order>>,
    threads: Vec<JoinHandle<()>>,
    last_tick: Instant,
}

pub fn open(settings: UsrpSettings) -> Result<Box<dyn Source>> {
    settings.warning().inspect(|warning| warn(warning));
    let (channels, sample_rate_hz) = (settings.radio.channels.len(), settings.radio.sample_rate_hz);
    let receiver = settings.receiver.build(channels)?;
    let keyring = (settings.receiver != ReceiverChoice::Wifi).then(Keyring::load).transpose()?;
    let radio = RadioReceiver::open(&settings.radio)?;
    // A misspelt option ends up among UHD's arguments, which UHD ignores. This line shows it.
    let Tuning { model, frequency_hz, gain_db, .. } = radio.tuning();
    let (frequency_mhz, args) = (frequency_hz / 1e6, &settings.radio.args);
    eprintln!("listening on {frequency_mhz} MHz, on a {model} with {gain_db} dB of gain (device arguments: {args:?})");
    let create = |name| IqRecording::create(name, channels, sample_rate_hz, settings.radio.frequency_hz);
    let recording = settings.recording.as_deref().map(create).transpose()?;

    let health = SharedHealth::default();
    health.lock().tuning = radio.tuning().clone();
    let ((orders, inbox), (decoded, batches)) = (mpsc::sync_channel(1), mpsc::sync_channel(QUEUED_BATCHES));
    let ((to_decoder, samples), shared) = (Tap::new(radio.tuning()), health.clone());
    let mut threads = vec![thread::spawn(move || decode::run(receiver, keyring, &samples, &decoded, &shared))];
    let to_recorder = recording.map(|recording| {
        let ((tap, samples), shared) = (Tap::new(radio.tuning()), health.clone());
        let most_samples = (settings.recording_s * sample_rate_hz) as u64;
        threads.push(thread::spawn(move || record::run(recording, most_samples, samples, &shared)));
        tap
    });
    let listener =
        Listener { settings: settings.radio.clone(), inbox, to_decoder, to_recorder, health: health.clone() };
    threads.push(thread::spawn(move || listener.run(radio)));
    let (meter, last_tick) = (Meter::new(), Instant::now());
    Ok(Box::new(Usrp { settings, health, meter, batches, orders: Some(orders), threads, last_tick }))
}

impl Usrp {
    /// The frames that may be seen, now that their counters are safe.
    fn settle(&self, Decoded { mut frames, keys }: Decoded) -> Vec<Arrival> {
        let settled = keys.map_or(Ok(()), |keys| counters::settle(&mut frames, &keys));
        let mut health = self.health.lock();
        health.counter_problem = settled.err().map(|error| format!("Frames are withheld: {error:#}."));
        if health.counter_problem.is_some() {
            health.dropped_frames += std::mem::take(&mut frames).len() as u64;
        }
        health.count_findings(&frames);
        frames.into_iter().map(Arrival::from).collect()
    }
}

impl Source for Usrp {
    fn poll(&mut self) -> Vec<Arrival> {
        thread::sleep(TICK.saturating_sub(self.last_tick.elapsed()));
        self.last_tick = Instant::now();
        let mut batches: Vec<Decoded> = self.batches.try_iter().take(QUEUED_BATCHES).collect();
        batches.dedup_by(|later, earlier| earlier.absorb(later));
        let arrivals: Vec<Arrival> = batches.into_iter().flat_map(|batch| self.settle(batch)).collect();
        self.meter.count(arrivals.len());
        arrivals
    }

    fn status(&self) -> SourceStatus {
        let health = self.health.lock().clone();
        health.status(&self.settings, &self.meter)
    }

    fn steer(&mut self, command: SourceCommand) -> Result<()> {
        let SourceCommand::Tune(tuning) = command else { bail!("a radio can only be tuned") };
        let (answer, answered) = mpsc::channel();
        let sent = self.orders.as_ref().and_then(|orders| orders.try_send(Order { tuning, answer }).ok());
        sent.and_then(|()| answered.recv_timeout(TUNING_TIME).ok()).context("the radio does not answer")?
    }
}

impl Drop for Usrp {
    fn drop(&mut self) {
        self.orders = None;
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
