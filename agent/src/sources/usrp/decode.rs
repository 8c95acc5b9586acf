//! The thread that turns samples into frames, and checks their tags.

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

use anyhow::Result;
use tlpha_core::{
    csi::Frame,
    phy::{Receiver, upper::Verifier},
};

use super::{health::SharedHealth, tap::Samples};
use crate::{counters, keys::Keys, sources::meter::now_s};

/// A key that is added, replaced or removed counts after this long.
const KEY_REFRESH: Duration = Duration::from_secs(1);

/// Frames whose counters have yet to be saved, with the keys that checked them.
pub struct Decoded {
    pub frames: Vec<Frame>,
    pub keys: Option<Arc<Keys>>,
}

impl Decoded {
    /// Takes over the later frames if the same keys checked them. Returns whether it did.
    pub fn absorb(&mut self, later: &mut Self) -> bool {
        let same = self.keys.as_ref().map(Arc::as_ptr) == later.keys.as_ref().map(Arc::as_ptr);
        if same {
            self.frames.append(&mut later.frames);
        }
        same
    }
}

#[derive(Default)]
pub struct Keyring {
    /// Once there are keys, this never goes back to `None`: whatever happens to the file, no burst passes unchecked.
    checks: Option<(Arc<Keys>, Verifier)>,
}

impl Keyring {
    pub fn load() -> Result<Self> {
        counters::check()?;
        let mut keyring = Self::default();
        keyring.refresh()?;
        Ok(keyring)
    }

    fn refresh(&mut self) -> Result<()> {
        let (keys, result) = match Keys::load() {
            Ok(None) if self.checks.is_none() => return Ok(()),
            Ok(keys) => (keys.unwrap_or_default(), Ok(())),
            Err(error) => (Keys::default(), Err(error)),
        };
        let verifier = keys.verifier();
        self.checks = Some((Arc::new(keys), verifier));
        result
    }

    fn verifier(&mut self) -> Option<&mut Verifier> {
        self.checks.as_mut().map(|(_, verifier)| verifier)
    }

    fn keys(&self) -> Option<Arc<Keys>> {
        self.checks.as_ref().map(|(keys, _)| keys.clone())
    }
}

/// Wi-Fi has no `keyring`.
pub fn run(
    mut receiver: Box<dyn Receiver>,
    keyring: Option<Keyring>,
    queue: &mpsc::Receiver<Samples>,
    decoded: &mpsc::SyncSender<Decoded>,
    health: &SharedHealth,
) {
    let mut refreshed_at = keyring.is_some().then(Instant::now);
    let (mut keyring, mut started_s) = (keyring.unwrap_or_default(), None);
    health.lock().keys = keyring.keys().map(|keys| keys.0.len());
    for samples in queue {
        if refreshed_at.is_some_and(|then| then.elapsed() > KEY_REFRESH) {
            refreshed_at = Some(Instant::now());
            let problem = keyring.refresh().err().map(|error| format!("Every tag fails: {error:#}."));
            let mut health = health.lock();
            (health.key_problem, health.keys) = (problem, keyring.keys().map(|keys| keys.0.len()));
        }
        let started_s = *started_s.get_or_insert_with(now_s);
        let mut frames = samples.gap.map(|missing| receiver.gap(missing, keyring.verifier())).unwrap_or_default();
        frames.extend(receiver.push(&samples.channels(), keyring.verifier()));
        frames.iter_mut().for_each(|frame| frame.time_s += started_s);

        let count = frames.len() as u64;
        let dropped = count > 0 && decoded.try_send(Decoded { frames, keys: keyring.keys() }).is_err();
        let mut health = health.lock();
        health.dropped_frames += if dropped { count } else { 0 };
        health.note_receiver(receiver.health());
    }
}
