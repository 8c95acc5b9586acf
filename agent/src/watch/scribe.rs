//! Stores what the judge hands it, on its own thread, and only then publishes the alerts.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use tlpha_core::protocol::Alert;
use tokio::sync::watch;

use super::{
    judge::unix_s,
    lines::Lines,
    store::{Checkpoint, Store},
};

const RETRY: Duration = Duration::from_secs(1);
const CLEANING_INTERVAL: Duration = Duration::from_secs(3600);
/// While the disk refuses them, alerts beyond this many are only in the log.
const MOST_WAITING_ALERTS: usize = 10_000;

#[derive(Default)]
struct Waiting {
    checkpoint: Option<Checkpoint>,
    alerts: Vec<Alert>,
    /// How many things were ever handed in.
    handed: u64,
}

#[derive(Clone, Default)]
pub struct Written {
    /// How many of the things handed in are on the disk.
    count: u64,
    /// Why the rest are not.
    pub problem: Option<String>,
}

pub struct Scribe {
    waiting: Mutex<Waiting>,
    wake: Condvar,
    written: watch::Sender<Written>,
}

impl Scribe {
    pub fn start(store: Arc<Store>, lines: Lines, post: bool, retention_s: f64) -> Arc<Self> {
        let written = watch::Sender::default();
        let scribe = Arc::new(Self { waiting: Mutex::default(), wake: Condvar::new(), written });
        let own = scribe.clone();
        thread::spawn(move || {
            let mut cleaning_due = Instant::now();
            loop {
                if Instant::now() >= cleaning_due {
                    cleaning_due += CLEANING_INTERVAL;
                    let cleaned = store.forget_before(unix_s() - retention_s);
                    cleaned.unwrap_or_else(|error| tracing::warn!("cannot remove old alerts: {error:#}"));
                }
                own.write_next(&store, &lines, post);
            }
        });
        scribe
    }

    pub fn keep_checkpoint(&self, checkpoint: Checkpoint) {
        self.hand_in(|waiting| waiting.checkpoint = Some(checkpoint));
    }

    pub fn keep_alert(&self, alert: Alert) {
        self.hand_in(|waiting| waiting.alerts.extend((waiting.alerts.len() < MOST_WAITING_ALERTS).then_some(alert)));
    }

    /// Changes with every write.
    pub fn written(&self) -> watch::Receiver<Written> {
        self.written.subscribe()
    }

    /// Waits until all that was handed in so far is on the disk.
    pub async fn settled(&self) -> Result<()> {
        let (handed, mut written) = (self.waiting().handed, self.written());
        let written = written.wait_for(|written| written.count >= handed || written.problem.is_some()).await?;
        written.problem.clone().filter(|_| written.count < handed).map_or(Ok(()), |problem| Err(anyhow!(problem)))
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("no thread panics while it queues")
    }

    fn hand_in(&self, add: impl FnOnce(&mut Waiting)) {
        let mut waiting = self.waiting();
        add(&mut waiting);
        waiting.handed += 1;
        self.wake.notify_one();
    }

    fn write_next(&self, store: &Store, lines: &Lines, post: bool) {
        let idle = |waiting: &mut Waiting| waiting.handed == self.written.borrow().count;
        let waited = self.wake.wait_timeout_while(self.waiting(), CLEANING_INTERVAL, idle);
        let (mut waiting, _) = waited.expect("no thread panics while it queues");
        let (checkpoint, mut alerts, count) =
            (waiting.checkpoint.take(), std::mem::take(&mut waiting.alerts), waiting.handed);
        drop(waiting);

        let Err(error) = store.write(checkpoint.as_ref(), &alerts, post) else {
            alerts.iter().for_each(|alert| lines.alert(alert));
            if self.written.send_replace(Written { count, problem: None }).problem.is_some() {
                tracing::info!("the state is being stored again");
            }
            return;
        };
        let mut waiting = self.waiting();
        waiting.checkpoint = waiting.checkpoint.take().or(checkpoint);
        alerts.append(&mut waiting.alerts);
        alerts.truncate(MOST_WAITING_ALERTS);
        waiting.alerts = alerts;
        drop(waiting);
        let problem = format!("cannot store the state, so a restart would lose the latest changes: {error}");
        if self.written.borrow().problem.is_none() {
            tracing::error!("{problem}");
        }
        self.written.send_modify(|written| written.problem = Some(problem));
        thread::sleep(RETRY);
    }
}
