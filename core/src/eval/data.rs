//! Splits each device's frames by time or by file, and mixes spoofed frames into the test.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tlpha_csi::{
    DeviceId, Frame, Layout,
    random::{complex_normal, generator},
};

use super::{
    EvalError,
    error::require,
    trial::{SpooferKind, Spoofers, Trial},
};

/// Captures overhear passers-by. A device needs this many frames to be learned.
const FEWEST_TO_LEARN: usize = 5;
const NOISE_STREAM: u64 = 7;

/// The user's frames, in the order of their files.
#[derive(Default)]
pub struct Captures {
    pub frames: Vec<Frame>,
    /// With any of these, all of `frames` is learned. Otherwise each device's frames are split by time.
    pub test_frames: Vec<Frame>,
}

pub struct Device {
    pub id: DeviceId,
    pub early: Vec<Frame>,
    pub late: Vec<Frame>,
}

/// A test frame, and the truth about it.
pub struct Probe {
    pub frame: Frame,
    pub sender: DeviceId,
    /// Since the test began, or the attack if one is staged.
    pub time_s: f64,
}

impl Probe {
    pub fn is_spoofed(&self) -> bool {
        self.sender != self.frame.id
    }
}

/// Who does what in a trial.
pub struct Cast<'a> {
    pub enrolled: Vec<&'a Device>,
    victims: Vec<&'a Device>,
    pub spoofers: Vec<&'a Device>,
}

impl Captures {
    /// `one_layout` keeps only the commonest layout. What is left out goes to `notes`.
    pub(super) fn split(&self, trial: &Trial, one_layout: bool, notes: &mut Vec<String>) -> Vec<Device> {
        let mut counts: BTreeMap<&Arc<Layout>, usize> = BTreeMap::new();
        self.frames.iter().for_each(|frame| *counts.entry(&frame.layout).or_default() += 1);
        let only = counts.iter().max_by_key(|layout| layout.1).map(|layout| *layout.0).filter(|_| one_layout);
        let kept = |frame: &&Frame| frame.is_usable() && only.is_none_or(|layout| *layout == frame.layout);

        let random = &mut generator(trial.scenario.seed, NOISE_STREAM);
        let mut parts: BTreeMap<&DeviceId, [Vec<Frame>; 2]> = BTreeMap::new();
        for (part, frames) in [&self.frames, &self.test_frames].into_iter().enumerate() {
            for original in frames.iter().filter(kept) {
                let mut frame = original.clone();
                if trial.frames.add_noise {
                    let power = frame.values.iter().map(|it| it.norm_sqr()).sum::<f32>() / frame.values.len() as f32;
                    let amplitude = power.sqrt() * 10f32.powf(-trial.scenario.snr_db / 20.0);
                    frame.values.iter_mut().for_each(|value| *value += complex_normal(random) * amplitude);
                }
                parts.entry(&original.id).or_default()[part].push(frame);
            }
        }
        let mut devices = Vec::new();
        for (id, [mut early, mut late]) in parts {
            if self.test_frames.is_empty() {
                late = early.split_off((early.len() as f64 * trial.frames.train_share) as usize);
            }
            if early.len() >= FEWEST_TO_LEARN || (early.is_empty() && late.len() >= FEWEST_TO_LEARN) {
                devices.push(Device { id: id.clone(), early, late });
            }
        }
        let used: usize = devices.iter().map(|device| device.early.len() + device.late.len()).sum();
        let left_out = self.frames.len() + self.test_frames.len() - used;
        if left_out > 0 {
            let layouts = only.map(|layout| format!(", not in the layout {layout}")).unwrap_or_default();
            let few = format!("from devices with under {FEWEST_TO_LEARN} frames to learn");
            notes.push(format!("left out {left_out} frames that are unusable{layouts}, or {few}"));
        }
        devices
    }
}

impl<'a> Cast<'a> {
    /// A device with no early frames can only be a stranger.
    pub fn new(devices: &'a [Device], Spoofers { kind, share, ids }: &Spoofers) -> Result<Self, EvalError> {
        for id in ids {
            require(devices.iter().any(|device| device.id == *id), format!("no device '{id}' has enough frames"))?;
        }
        let unseen = |device: &Device| device.early.is_empty();
        let by_share = ids.is_empty() && !devices.iter().any(unseen);
        let total = devices.len();
        let count = ((total as f64 * share).round() as usize).max(1).min(total.saturating_sub(1));
        let mut cast = Self { enrolled: Vec::new(), victims: Vec::new(), spoofers: Vec::new() };
        for (position, device) in devices.iter().enumerate() {
            let evenly_chosen = (position + 1) * count / total > position * count / total;
            let chosen = if by_share { evenly_chosen } else { ids.contains(&device.id) };
            let (enrolled, victim, spoofer) = match kind {
                _ if unseen(device) => (false, false, *kind != SpooferKind::None),
                SpooferKind::None => (true, true, false),
                SpooferKind::Insiders => (true, true, true),
                SpooferKind::Strangers => (!chosen, !chosen, chosen),
                SpooferKind::Trained => (true, !chosen, chosen),
            };
            cast.enrolled.extend(enrolled.then_some(device));
            cast.victims.extend(victim.then_some(device));
            cast.spoofers.extend(spoofer.then_some(device));
        }
        require(!cast.victims.is_empty(), format!("no genuine device has {FEWEST_TO_LEARN} frames to learn"))?;
        Ok(cast)
    }

    /// The victims that have a layout in which nobody else can send.
    pub fn out_of_reach(&self) -> Vec<&str> {
        let mut senders: BTreeMap<&Layout, BTreeSet<&DeviceId>> = BTreeMap::new();
        for frame in self.spoofers.iter().flat_map(|spoofer| &spoofer.late) {
            senders.entry(&frame.layout).or_default().insert(&frame.id);
        }
        let is_alone =
            |frame: &Frame| senders.get(&*frame.layout).is_none_or(|ids| ids.iter().all(|id| **id == frame.id));
        self.victims.iter().filter(|victim| victim.late.iter().any(is_alone)).map(|victim| victim.id.as_str()).collect()
    }

    /// The test, for the victims that are `online`: up to `most` late frames of each device, after `skip` of them.
    /// A spoofed frame follows each genuine one, and the spoofers take equal turns at each victim.
    /// It has the genuine one's layout, since any method would refuse another and be none the better for it.
    pub fn probes(&self, online: &[&Device], skip: usize, most: usize) -> Result<Vec<Probe>, EvalError> {
        let tested = |device: &'a Device| {
            let frames = device.late.get(skip..).unwrap_or_default();
            &frames[..frames.len().min(most)]
        };
        let mut senders: BTreeMap<&Layout, BTreeMap<&DeviceId, Vec<&Frame>>> = BTreeMap::new();
        for frame in self.spoofers.iter().flat_map(|spoofer| tested(spoofer)) {
            senders.entry(&frame.layout).or_default().entry(&frame.id).or_default().push(frame);
        }
        let mut placed: Vec<(f64, Probe)> = Vec::new();
        for victim in self.victims.iter().filter(|victim| online.iter().any(|device| device.id == victim.id)) {
            let frames = tested(victim);
            let mut others: BTreeMap<&Layout, Vec<&Vec<&Frame>>> = BTreeMap::new();
            for (position, frame) in frames.iter().enumerate() {
                let progress = position as f64 / frames.len() as f64;
                let alike = |length: usize| (position as u64 * length as u64 / frames.len() as u64) as usize;
                let mut place = |source: &Frame, time_s: f64| {
                    let frame = Frame { id: victim.id.clone(), time_s, ..source.clone() };
                    let probe = Probe { frame, sender: source.id.clone(), time_s: time_s - frames[0].time_s };
                    placed.push((progress, probe));
                };
                place(frame, frame.time_s);
                let spoofers = others.entry(&frame.layout).or_insert_with(|| {
                    let in_layout = senders.get(&*frame.layout).into_iter().flatten();
                    in_layout.filter(|(id, _)| ***id != victim.id).map(|(_, frames)| frames).collect()
                });
                if let Some(spoofer) = spoofers.get(alike(spoofers.len())) {
                    let next_s = frames.get(position + 1).map_or(frame.time_s, |next| next.time_s.max(frame.time_s));
                    place(spoofer[alike(spoofer.len())], frame.time_s.midpoint(next_s));
                }
            }
        }
        require(!placed.is_empty(), "no enrolled device has frames left for the test")?;
        // Files have clocks of their own, so devices advance together by their share of frames.
        placed.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(placed.into_iter().map(|(_, probe)| probe).collect())
    }
}
