//! Keeps each id's recent verdicts and frames, in bounded memory.

use std::collections::{BTreeMap, VecDeque};

use tlpha_csi::{
    DeviceId, Frame,
    protocol::{
        Arrival, DeviceState, DeviceView, Judgement, Look, Reason, Snapshot, TIMELINE_BUCKET_S, TIMELINE_BUCKETS,
        Tally, Verdict, WATERFALL_COLUMNS, Waterfall,
    },
};

use super::response::{MOST_CHAINS, WATERFALL_ROWS, response, waterfall_column};
use crate::engine::Engine;

const DEVICES_SHOWN: usize = 40;
const STRANGERS_SHOWN: usize = 24;
/// Ids that are merely heard make way for one another beyond this. Enrolled ones never do.
const MOST_STRANGERS: usize = 256;
const RECENT_FRAMES: usize = 100;
const RATE_BUCKETS: i64 = 8;

#[derive(Default)]
pub struct Monitor {
    tracks: BTreeMap<DeviceId, Track>,
    /// Ids in the order first heard, for making way.
    strangers: VecDeque<DeviceId>,
    everyone: Timeline,
    focus: Option<DeviceId>,
    /// Only ids that hold this text are shown.
    filter: String,
    revision: u64,
}

#[derive(Default)]
struct Track {
    heard: u64,
    recent: VecDeque<bool>,
    last_reason: Option<Reason>,
    tally: Tally,
    timeline: Timeline,
    /// The latest frame in the id's usual layout, and that layout's lead in a running vote.
    usual: Option<(Frame, u32)>,
    /// Kept while the id is shown.
    columns: Option<VecDeque<(Vec<u8>, Verdict)>>,
}

/// Verdict counts by bucket number. Empty buckets are left out.
#[derive(Default)]
struct Timeline(VecDeque<(i64, [u32; 4])>);

fn bucket(now_s: f64) -> i64 {
    (now_s / TIMELINE_BUCKET_S) as i64
}

impl Timeline {
    fn add(&mut self, verdict: Verdict, now_s: f64) {
        if self.0.back().is_none_or(|last| last.0 != bucket(now_s)) {
            self.0.push_back((bucket(now_s), [0; 4]));
            self.0.drain(..self.0.len().saturating_sub(TIMELINE_BUCKETS));
        }
        self.0.back_mut().into_iter().for_each(|last| last.1[verdict as usize] += 1);
    }

    /// The `count` buckets that end with number `last`.
    fn buckets(&self, last: i64, count: usize) -> Vec<[u32; 4]> {
        let mut buckets = vec![[0; 4]; count];
        for &(number, counts) in &self.0 {
            if let Some(age) = usize::try_from(last - number).ok().filter(|&age| age < count) {
                buckets[count - 1 - age] = counts;
            }
        }
        buckets
    }
}

impl Monitor {
    pub fn look(&mut self, look: Look) {
        match look {
            Look::At(id) => self.focus = Some(id),
            Look::For(text) => self.filter = text,
        }
    }

    pub fn record(&mut self, arrival: Arrival, judgement: &Judgement, engine: &Engine, now_s: f64) {
        self.follow(engine);
        let id = &arrival.frame.id;
        if !self.tracks.contains_key(id) {
            self.strangers.push_back(id.clone());
            if self.strangers.len() > MOST_STRANGERS
                && let Some(oldest) = self.strangers.pop_front()
                && engine.device_state(&oldest) == DeviceState::Heard
            {
                self.tracks.remove(&oldest);
            }
        }
        self.everyone.add(judgement.verdict(), now_s);
        let enrolled = engine.model().is_enrolled(id);
        self.tracks.entry(id.clone()).or_default().record(arrival, judgement, enrolled, now_s);
    }

    /// The devices, the waterfall and the rate.
    pub fn snapshot(&mut self, engine: &Engine, now_s: f64) -> Snapshot {
        self.follow(engine);
        let wanted = engine.devices();
        wanted.iter().for_each(|id| _ = self.tracks.entry(id.clone()).or_default());
        // Known ids and those only heard each have their own room, so that neither hides the other.
        let (mut room, mut shown, total) = ([STRANGERS_SHOWN, DEVICES_SHOWN], Vec::new(), self.tracks.len());
        for (id, track) in &mut self.tracks {
            let room = &mut room[usize::from(wanted.contains(id))];
            if *room > 0 && id.as_str().contains(&self.filter) {
                *room -= 1;
                track.columns.get_or_insert_default();
                shown.push((id, &*track));
            } else {
                track.columns = None;
            }
        }
        let more_devices = total - shown.len();
        // By length first, so that node-10 follows node-9.
        shown.sort_by_key(|(id, _)| id.as_str().len());

        let focused = shown.iter().find(|(id, _)| Some(*id) == self.focus.as_ref()).or(shown.first());
        let lately = self.everyone.buckets(bucket(now_s) - 1, RATE_BUCKETS as usize);
        Snapshot {
            waterfall: focused.and_then(|(_, track)| track.waterfall()),
            devices: shown.iter().map(|(id, track)| track.view(id, engine.device_state(id), now_s)).collect(),
            more_devices,
            frames_per_second: lately.iter().flatten().sum::<u32>() as f32
                / (RATE_BUCKETS as f64 * TIMELINE_BUCKET_S) as f32,
            ..Snapshot::default()
        }
    }

    /// A new model starts with a clean record.
    fn follow(&mut self, engine: &Engine) {
        if std::mem::replace(&mut self.revision, engine.revision()) != engine.revision() {
            for track in self.tracks.values_mut() {
                track.tally = Tally::default();
                track.recent.clear();
            }
        }
    }
}

impl Track {
    fn record(&mut self, Arrival { frame, staged_spoof }: Arrival, judgement: &Judgement, enrolled: bool, now_s: f64) {
        self.heard += 1;
        self.timeline.add(judgement.verdict(), now_s);
        if enrolled {
            let accepted = judgement.is_accepted();
            self.recent.push_back(accepted);
            self.recent.drain(..self.recent.len().saturating_sub(RECENT_FRAMES));
            self.tally.own += u64::from(!staged_spoof);
            self.tally.own_accepted += u64::from(!staged_spoof && accepted);
            self.tally.spoofed += u64::from(staged_spoof);
            self.tally.spoofed_refused += u64::from(staged_spoof && !accepted);
        }
        if let Some(columns) = &mut self.columns {
            columns.push_back((waterfall_column(&frame), judgement.verdict()));
            columns.drain(..columns.len().saturating_sub(WATERFALL_COLUMNS));
        }
        self.last_reason = Some(judgement.reason.clone());
        self.usual = Some(match self.usual.take() {
            Some((usual, lead)) if usual.layout == frame.layout => (frame, (lead + 1).min(RECENT_FRAMES as u32)),
            Some((usual, lead)) if lead > 0 => (usual, lead - 1),
            _ => (frame, 1),
        });
    }

    fn view(&self, id: &DeviceId, state: DeviceState, now_s: f64) -> DeviceView {
        let accepted = self.recent.iter().filter(|&&accepted| accepted).count();
        let judged = state != DeviceState::Heard && !self.recent.is_empty();
        DeviceView {
            id: id.clone(),
            state,
            heard: self.heard,
            accept_rate: judged.then(|| accepted as f32 / self.recent.len() as f32),
            last_reason: self.last_reason.clone(),
            tally: self.tally,
            response: self.usual.as_ref().map(|(frame, _)| response(frame)).unwrap_or_default(),
            timeline: self.timeline.buckets(bucket(now_s), TIMELINE_BUCKETS),
        }
    }

    fn waterfall(&self) -> Option<Waterfall> {
        let ((frame, _), columns) = self.usual.as_ref().zip(self.columns.as_ref())?;
        Some(Waterfall {
            id: frame.id.clone(),
            layout: frame.layout.to_string(),
            chains: frame.layout.chains().min(MOST_CHAINS),
            rows: WATERFALL_ROWS,
            levels: columns.iter().flat_map(|(levels, _)| levels).copied().collect::<Vec<u8>>().into(),
            verdicts: columns.iter().map(|&(_, verdict)| verdict as u8).collect::<Vec<u8>>().into(),
        })
    }
}
