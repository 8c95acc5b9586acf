//! Verdicts and alerts on stdout, as JSON Lines. A reader that falls behind never holds up judging.

use std::{
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, SyncSender},
    },
    thread,
    time::Duration,
};

use serde::Serialize;
use tlpha_core::{
    csi::DeviceId,
    protocol::{Alert, Judgement},
};

const QUEUED_LINES: usize = 65_536;
/// Verdicts leave this much of the queue to alerts.
const KEPT_FOR_ALERTS: u64 = 16_384;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Line {
    Verdict { time_s: f64, id: DeviceId, verdict: &'static str, score: f32, reason: String },
    Alert(Box<Alert>),
}

#[derive(Clone)]
pub struct Lines {
    queue: SyncSender<Line>,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    queued: AtomicU64,
    dropped: AtomicU64,
}

impl Lines {
    pub fn start() -> Self {
        let (queue, lines) = mpsc::sync_channel(QUEUED_LINES);
        let counts = Arc::new(Counts::default());
        let own = counts.clone();
        thread::spawn(move || {
            while let Ok(first) = lines.recv() {
                let (mut text, mut count) = (Vec::new(), 0);
                for line in [first].into_iter().chain(lines.try_iter().take(1000)) {
                    serde_json::to_writer(&mut text, &line).expect("a line is plain data");
                    text.push(b'\n');
                    count += 1;
                }
                if io::stdout().write_all(&text).is_err() {
                    own.dropped.fetch_add(count, Ordering::Relaxed);
                }
                own.queued.fetch_sub(count, Ordering::Relaxed);
            }
        });
        Self { queue, counts }
    }

    pub fn verdict(&self, time_s: f64, id: DeviceId, judgement: &Judgement) {
        let (verdict, reason) = (judgement.verdict().name(), judgement.reason.to_string());
        self.offer(Line::Verdict { time_s, id, verdict, score: judgement.score, reason }, KEPT_FOR_ALERTS);
    }

    pub fn alert(&self, alert: &Alert) {
        self.offer(Line::Alert(Box::new(alert.clone())), 0);
    }

    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Ordering::Relaxed)
    }

    /// Gives the reader a second to take what is left.
    pub fn drain(&self) {
        for _ in (0..100).take_while(|_| self.counts.queued.load(Ordering::Relaxed) > 0) {
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn offer(&self, line: Line, room_to_leave: u64) {
        let has_room = self.counts.queued.fetch_add(1, Ordering::Relaxed) + room_to_leave < QUEUED_LINES as u64;
        if !has_room || self.queue.try_send(line).is_err() {
            self.counts.queued.fetch_sub(1, Ordering::Relaxed);
            self.counts.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}
