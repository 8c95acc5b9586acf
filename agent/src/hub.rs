//! Runs each source on its own thread, and hands its frames to any number of consumers without waiting for them.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use axum::body::Bytes;
use tlpha_core::protocol::{Arrival, Batch, FromAgent, SourceCommand, SourceStatus, encode};
use tokio::sync::{broadcast, oneshot, watch};

use crate::sources::Source;

/// With the size of a packet, this bounds what a stalled consumer can hold: about 130 MB.
const QUEUED_PACKETS: usize = 256;
const VALUES_PER_PACKET: usize = 32_768;
const QUEUED_COMMANDS: usize = 64;
const STATUS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Packet {
    /// How many frames all sources gave before this packet's.
    frames_before: u64,
    frames: u64,
    message: FromAgent,
    made: Instant,
    encoded: OnceLock<Bytes>,
}

impl Packet {
    pub fn arrivals(&self) -> &[Arrival] {
        if let FromAgent::Frames(batch) = &self.message { &batch.0 } else { &[] }
    }

    /// The time since its frames left their source.
    pub fn age(&self) -> Duration {
        self.made.elapsed()
    }

    /// Encoded once, however many clients there are.
    pub fn encoded(&self) -> Bytes {
        self.encoded.get_or_init(|| encode(&self.message).into()).clone()
    }
}

type Steering = (SourceCommand, oneshot::Sender<Result<()>>);

pub struct Hub {
    packets: broadcast::Sender<Arc<Packet>>,
    frames_sent: Mutex<u64>,
    statuses: watch::Sender<Vec<SourceStatus>>,
    steering: Vec<mpsc::SyncSender<Steering>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    stopping: AtomicBool,
}

impl Hub {
    /// The subscription misses none of the first frames.
    pub fn start(sources: Vec<Box<dyn Source>>) -> (Arc<Self>, Subscription) {
        let (steering, inboxes): (Vec<_>, Vec<_>) = sources.iter().map(|_| mpsc::sync_channel(QUEUED_COMMANDS)).unzip();
        let hub = Arc::new(Self {
            packets: broadcast::Sender::new(QUEUED_PACKETS),
            frames_sent: Mutex::new(0),
            statuses: watch::Sender::new(sources.iter().map(|source| source.status()).collect()),
            steering,
            threads: Mutex::default(),
            stopping: AtomicBool::new(false),
        });
        let first = hub.subscribe();
        for (position, (source, inbox)) in sources.into_iter().zip(inboxes).enumerate() {
            let shared = hub.clone();
            let thread = thread::spawn(move || shared.run(position, source, &inbox));
            hub.threads.lock().expect("no thread panics while it lists").push(thread);
        }
        (hub, first)
    }

    /// Returns once every radio has stopped and every recording is complete.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.threads.lock().expect("no thread panics while it lists").drain(..).for_each(|thread| _ = thread.join());
    }

    pub fn subscribe(&self) -> Subscription {
        let frames_sent = self.frames_sent.lock().expect("no thread panics while it counts");
        Subscription { packets: self.packets.subscribe(), next_frame: *frames_sent }
    }

    pub fn statuses(&self) -> watch::Receiver<Vec<SourceStatus>> {
        self.statuses.subscribe()
    }

    pub async fn steer(&self, source: usize, command: SourceCommand) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let steering = self.steering.get(source).context("there is no such source")?;
        steering.try_send((command, answer)).ok().context("the source is not taking commands")?;
        answered.await.context("the source has stopped")?
    }

    fn run(&self, position: usize, mut source: Box<dyn Source>, inbox: &mpsc::Receiver<Steering>) {
        let mut status_due = Instant::now();
        while !self.stopping.load(Ordering::Relaxed) {
            for (command, answer) in inbox.try_iter() {
                _ = answer.send(source.steer(command));
                status_due = Instant::now();
            }
            self.publish(source.poll());
            if Instant::now() >= status_due {
                status_due = Instant::now() + STATUS_INTERVAL;
                let status = source.status();
                self.statuses.send_modify(|statuses| statuses[position] = status);
            }
        }
    }

    fn publish(&self, arrivals: Vec<Arrival>) {
        let mut arrivals = arrivals.into_iter().peekable();
        while let Some(first) = arrivals.peek() {
            let count = VALUES_PER_PACKET.div_ceil(first.frame.values.len());
            let batch: Vec<Arrival> = arrivals.by_ref().take(count).collect();
            let mut frames_sent = self.frames_sent.lock().expect("no thread panics while it counts");
            let (frames_before, frames) = (*frames_sent, batch.len() as u64);
            *frames_sent += frames;
            let packet = Packet {
                frames_before,
                frames,
                message: FromAgent::Frames(Batch(batch)),
                made: Instant::now(),
                encoded: OnceLock::new(),
            };
            // An error only means that nobody listens.
            _ = self.packets.send(Arc::new(packet));
        }
    }
}

pub struct Subscription {
    packets: broadcast::Receiver<Arc<Packet>>,
    next_frame: u64,
}

impl Subscription {
    /// The next packet, and how many frames before it were missed by reading too slowly.
    pub async fn next(&mut self) -> Option<(Arc<Packet>, u64)> {
        loop {
            match self.packets.recv().await {
                Ok(packet) => {
                    let missed = packet.frames_before - self.next_frame;
                    self.next_frame = packet.frames_before + packet.frames;
                    return Some((packet, missed));
                }
                Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(broadcast::error::RecvError::Closed) => return None,
            }
        }
    }
}
