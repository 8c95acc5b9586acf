//! The thread that does nothing but read the radio, tune it, and open it again when it is lost.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, TryRecvError},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use tlpha_core::protocol::Tuning;
use tlpha_uhd::{RadioReceiver, RadioSettings, UhdError};

use super::{health::SharedHealth, tap::Tap};

const RETRY: Duration = Duration::from_secs(1);

pub struct Order {
    pub tuning: Tuning,
    pub answer: mpsc::Sender<Result<()>>,
}

pub struct Listener {
    /// They follow the tuning, so that a radio comes back as it was.
    pub settings: RadioSettings,
    pub inbox: mpsc::Receiver<Order>,
    pub to_decoder: Tap,
    pub to_recorder: Option<Tap>,
    pub health: SharedHealth,
}

impl Listener {
    /// Returns once nobody is left to give orders.
    pub fn run(mut self, mut radio: RadioReceiver) {
        while let Err(error) = self.listen(&mut radio) {
            let lost_at = Instant::now();
            self.health.lock().radio_problem = Some(format!("The radio is lost, and is being sought: {error}."));
            drop(radio);
            let Some(found) = self.reopen() else { return };
            radio = found;
            let missing_samples = (lost_at.elapsed().as_secs_f64() * self.settings.sample_rate_hz) as u64;
            self.taps().for_each(|tap| tap.note_gap(missing_samples));
            self.health.lock().note_reopened(missing_samples);
        }
    }

    fn taps(&mut self) -> impl Iterator<Item = &mut Tap> {
        [&mut self.to_decoder].into_iter().chain(&mut self.to_recorder)
    }

    fn listen(&mut self, radio: &mut RadioReceiver) -> Result<(), UhdError> {
        loop {
            match self.inbox.try_recv() {
                Ok(Order { tuning, answer }) => {
                    let tuned = self.tune(radio, tuning);
                    self.health.lock().tuning = radio.tuning().clone();
                    _ = answer.send(tuned.map_err(Into::into));
                }
                Err(TryRecvError::Empty) => {}
                Err(TryRecvError::Disconnected) => return Ok(()),
            }
            let frequency_hz = radio.tuning().frequency_hz;
            let block = radio.receive()?;
            if let Some(missing_samples) = block.gap {
                self.taps().for_each(|tap| tap.note_gap(missing_samples));
            }
            if !block.channels[0].is_empty() {
                let channels: Arc<[_]> = block.channels.iter().map(|samples| samples.to_vec()).collect();
                self.taps().for_each(|tap| tap.offer(&channels, frequency_hz));
            }
            let mut health = self.health.lock();
            health.phase_breaks += u64::from(block.phase_may_have_changed);
            health.radio = radio.health();
            health.undecoded_samples = self.to_decoder.dropped_samples;
            health.unrecorded_samples = self.to_recorder.as_ref().map_or(0, |tap| tap.dropped_samples);
        }
    }

    fn tune(&mut self, radio: &mut RadioReceiver, Tuning { frequency_hz, gain_db }: Tuning) -> Result<(), UhdError> {
        RadioSettings { frequency_hz: Some(frequency_hz), gain_db: Some(gain_db), ..self.settings.clone() }.check()?;
        if frequency_hz != radio.tuning().frequency_hz {
            radio.set_frequency(frequency_hz)?;
            self.settings.frequency_hz = Some(frequency_hz);
        }
        if gain_db != radio.tuning().gain_db {
            radio.set_gain(gain_db)?;
            self.settings.gain_db = Some(gain_db);
        }
        Ok(())
    }

    fn reopen(&self) -> Option<RadioReceiver> {
        loop {
            match self.inbox.recv_timeout(RETRY) {
                Ok(order) => _ = order.answer.send(Err(anyhow!("the radio is lost, and cannot be tuned"))),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => match RadioReceiver::open(&self.settings) {
                    Ok(radio) => return Some(radio),
                    Err(error) => self.health.lock().radio_problem = Some(format!("The radio is lost: {error}.")),
                },
            }
        }
    }
}
