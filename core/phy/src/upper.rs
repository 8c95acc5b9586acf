//! The upper layer of TL-PHA's Algorithm 1: a per-device HMAC, with a counter that defeats replay.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tlpha_csi::{DeviceId, UpperLayer};

pub const KEY_BYTES: usize = 32;
/// HMAC-SHA-256 cut to half its length, the shortest that RFC 2104 advises.
pub const TAG_BYTES: usize = 16;

/// A device's secret. It has no `Debug` or `Serialize`, so it cannot slip into a log or a message.
#[derive(Clone)]
pub struct Key(pub [u8; KEY_BYTES]);

/// What a frame carries to prove its sender.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Credential {
    pub counter: u64,
    pub tag: [u8; TAG_BYTES],
}

impl Key {
    pub fn sign(&self, id: &DeviceId, counter: u64) -> Credential {
        let mut tag = [0; TAG_BYTES];
        tag.copy_from_slice(&self.mac(id, counter).finalize().into_bytes()[..TAG_BYTES]);
        Credential { counter, tag }
    }

    fn mac(&self, id: &DeviceId, counter: u64) -> Hmac<Sha256> {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        mac.chain_update(counter.to_be_bytes()).chain_update(id.as_str())
    }
}

/// The receiver's keys, each with the last counter that verified under it.
#[derive(Default)]
pub struct Verifier {
    devices: BTreeMap<DeviceId, (Key, Option<u64>)>,
}

impl Verifier {
    pub fn insert(&mut self, id: DeviceId, key: Key, last_counter: Option<u64>) {
        self.devices.insert(id, (key, last_counter));
    }

    /// `Verified` or `Failed`. The counter advances only after the tag verifies, so a forger cannot push it.
    pub fn check(&mut self, id: &DeviceId, credential: &Credential) -> UpperLayer {
        let Some((key, last_counter)) = self.devices.get_mut(id) else { return UpperLayer::Failed };
        let genuine = key.mac(id, credential.counter).verify_truncated_left(&credential.tag).is_ok();
        if !genuine || Some(credential.counter) <= *last_counter {
            return UpperLayer::Failed;
        }
        *last_counter = Some(credential.counter);
        UpperLayer::Verified
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_right_tag_with_a_new_counter_verifies() {
        let (id, other, key) = (DeviceId::from("a"), DeviceId::from("b"), Key([1; KEY_BYTES]));
        let mut verifier = Verifier::default();
        verifier.insert(id.clone(), key.clone(), None);
        assert_eq!(verifier.check(&id, &key.sign(&id, 5)), UpperLayer::Verified);
        assert_eq!(verifier.check(&id, &key.sign(&id, 5)), UpperLayer::Failed);
        assert_eq!(verifier.check(&id, &key.sign(&id, 4)), UpperLayer::Failed);
        assert_eq!(verifier.check(&id, &key.sign(&other, 6)), UpperLayer::Failed);
        assert_eq!(verifier.check(&other, &key.sign(&other, 6)), UpperLayer::Failed);
        assert_eq!(verifier.check(&id, &Key([2; KEY_BYTES]).sign(&id, 900)), UpperLayer::Failed);
        assert_eq!(verifier.check(&id, &key.sign(&id, 6)), UpperLayer::Verified);
    }
}
