//! Runs the engine on its own thread, with training on another. Others reach it through [`Judge`].

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result, anyhow};
use tlpha_core::{
    engine::{Engine, run_job},
    live::Session,
    protocol::{ByteBuf, Command, Event, FromAgent, Job, Look, Snapshot, Verdict},
};
use tokio::sync::{broadcast, mpsc, oneshot, watch};

use super::{
    lines::Lines,
    metrics::Metrics,
    mqtt::Postman,
    scribe::Scribe,
    settings::{Settings, Verdicts},
    store::{Checkpoint, Store},
};
use crate::hub::{Hub, Packet, Subscription};

const QUEUED_CALLS: usize = 256;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// A training's progress and warnings, for every attached page.
pub type News = broadcast::Receiver<FromAgent>;
type Call = Box<dyn FnOnce(&mut Bench) + Send>;

pub struct Judge {
    pub store: Arc<Store>,
    calls: mpsc::Sender<Call>,
    news: broadcast::Sender<FromAgent>,
    scribe: Arc<Scribe>,
    broker_problem: watch::Receiver<Option<String>>,
    hub: Arc<Hub>,
}

/// What lives on the judging thread.
struct Bench {
    session: Session,
    metrics: Metrics,
    lines: Lines,
    verdicts: Verdicts,
    scribe: Arc<Scribe>,
    calls: mpsc::Sender<Call>,
    news: broadcast::Sender<FromAgent>,
    /// The number of the job whose result is wanted.
    wanted_job: Arc<AtomicU64>,
    stored_revision: u64,
    last_alert: u64,
    started: Instant,
}

pub fn unix_s() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

impl Judge {
    /// Call it inside a runtime.
    pub fn start(
        engine: Engine,
        store: Store,
        settings: &Settings,
        hub: Arc<Hub>,
        frames: Subscription,
    ) -> Result<Self> {
        let (store, lines) = (Arc::new(store), Lines::start());
        let retention_s = 86_400.0 * f64::from(settings.retention_days.get());
        let scribe = Scribe::start(store.clone(), lines.clone(), settings.mqtt.is_some(), retention_s);
        let (problem, broker_problem) = watch::channel(None);
        if let Some(mqtt) = &settings.mqtt {
            tokio::spawn(Postman::new(mqtt)?.run(store.clone(), scribe.written(), problem));
        }
        let ((calls, inbox), news) = (mpsc::channel(QUEUED_CALLS), broadcast::Sender::new(QUEUED_CALLS));
        let mut metrics = Metrics::default();
        metrics.follow_devices(&engine);
        let bench = Bench {
            metrics,
            lines,
            verdicts: settings.verdicts,
            scribe: scribe.clone(),
            calls: calls.clone(),
            news: news.clone(),
            wanted_job: Arc::default(),
            stored_revision: engine.revision(),
            last_alert: engine.alerts().map(|alert| alert.number).max().unwrap_or(0),
            session: Session::around(engine),
            started: Instant::now(),
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let checkpoints = Duration::from_secs(settings.checkpoint_s.get().into());
        thread::spawn(move || runtime.block_on(bench.run(frames, inbox, checkpoints)));
        Ok(Self { store, calls, news, scribe, broker_problem, hub })
    }

    /// Carries a command out, and gives the model if it asked for that. `Err` is the engine's refusal.
    pub async fn command(&self, command: Command) -> Result<Option<ByteBuf>> {
        self.call(move |bench| bench.command(command)).await?
    }

    /// Waits until everything that the engine has done is on the disk. Nothing is confirmed before this.
    pub async fn stored(&self) -> Result<()> {
        self.scribe.settled().await
    }

    pub async fn look<T: Send + 'static>(&self, look: impl FnOnce(&Engine) -> T + Send + 'static) -> Result<T> {
        self.call(|bench| look(bench.session.engine())).await
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        let snapshot = self.call(|bench| bench.session.snapshot(bench.started.elapsed().as_secs_f64())).await?;
        Ok(Snapshot { sources: self.hub.statuses().borrow().clone(), ..snapshot })
    }

    pub async fn show(&self, look: Look) -> Result<()> {
        self.call(|bench| bench.session.look(look)).await
    }

    pub async fn metrics(&self) -> Result<String> {
        self.call(|bench| bench.metrics.text(bench.session.engine(), bench.lines.dropped())).await
    }

    pub fn news(&self) -> News {
        self.news.subscribe()
    }

    /// What is wrong, each with the part that it is wrong with.
    pub fn problems(&self) -> Vec<(&'static str, String)> {
        let sources: Vec<_> =
            self.hub.statuses().borrow().iter().map(|source| ("source", source.problem.clone())).collect();
        let own = [
            ("storage", self.scribe.written().borrow().problem.clone()),
            ("mqtt", self.broker_problem.borrow().clone()),
        ];
        own.into_iter().chain(sources).filter_map(|(part, problem)| Some((part, problem?))).collect()
    }

    /// Returns if the judging thread ends, which only a bug makes it do.
    pub async fn died(&self) {
        self.calls.closed().await;
    }

    /// Stores the profiles as they have adapted.
    pub async fn finish(&self) -> Result<()> {
        self.call(Bench::checkpoint).await?;
        let stored = self.stored().await;
        self.call(|bench| bench.lines.drain()).await.and(stored)
    }

    async fn call<T: Send + 'static>(&self, act: impl FnOnce(&mut Bench) -> T + Send + 'static) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        _ = self.calls.send(Box::new(|bench| _ = answer.send(act(bench)))).await;
        answered.await.context("the engine has stopped")
    }
}

impl Bench {
    async fn run(mut self, mut frames: Subscription, mut inbox: mpsc::Receiver<Call>, checkpoints: Duration) {
        let (mut clock, mut checkpoint_due) =
            (tokio::time::interval(Duration::from_millis(250)), Instant::now() + checkpoints);
        self.session.set_clock(unix_s());
        loop {
            tokio::select! {
                Some((packet, missed)) = frames.next() => self.judge(&packet, missed),
                Some(call) = inbox.recv() => call(&mut self),
                _ = clock.tick() => self.session.set_clock(unix_s()),
            }
            self.publish();
            if Instant::now() >= checkpoint_due && self.session.engine().settings().method.adapts() {
                checkpoint_due = Instant::now() + checkpoints;
                self.checkpoint();
            }
        }
    }

    fn judge(&mut self, packet: &Packet, missed: u64) {
        self.metrics.dropped += missed;
        self.session.count_dropped(missed);
        let now_s = self.started.elapsed().as_secs_f64();
        for arrival in packet.arrivals() {
            let (frame, judgement) = (&arrival.frame, self.session.judge(arrival.clone(), now_s));
            self.metrics.count(&frame.id, judgement.verdict(), packet.age());
            let refused = matches!(judgement.verdict(), Verdict::Reject | Verdict::Unsure);
            if self.verdicts == Verdicts::All || (refused && self.verdicts == Verdicts::Refused) {
                self.lines.verdict(frame.time_s, frame.id.clone(), &judgement);
            }
        }
    }

    fn command(&mut self, command: Command) -> Result<Option<ByteBuf>> {
        self.session.handle(command);
        let mut answer = Ok(None);
        for event in self.session.take_events() {
            match event {
                Event::Model(bytes) => answer = Ok(Some(bytes)),
                Event::Error(refusal) => answer = Err(anyhow!(refusal)),
                event => self.act_on(event),
            }
        }
        self.publish();
        answer
    }

    fn publish(&mut self) {
        self.session.take_events().into_iter().for_each(|event| self.act_on(event));
        if self.session.engine().revision() != self.stored_revision {
            self.metrics.follow_devices(self.session.engine());
            self.checkpoint();
        }
    }

    fn checkpoint(&mut self) {
        self.stored_revision = self.session.engine().revision();
        self.scribe.keep_checkpoint(Checkpoint::of(self.session.engine()));
    }

    fn act_on(&mut self, event: Event) {
        match event {
            Event::Train(job) => self.train(job),
            Event::StopTraining => self.wanted_job.store(0, Ordering::Relaxed),
            Event::Alert(alert) => {
                if alert.number > self.last_alert {
                    tracing::warn!(number = alert.number, id = alert.id.as_str(), kind = ?alert.kind, "alert");
                    (self.last_alert, self.metrics.alerts) = (alert.number, self.metrics.alerts + 1);
                }
                self.scribe.keep_alert(*alert);
            }
            Event::Warning(ref text) | Event::Error(ref text) => {
                tracing::warn!("{text}");
                _ = self.news.send(FromAgent::Engine(event));
            }
            Event::Model(_) | Event::Recording(_) => {}
        }
    }

    fn train(&self, job: Job) {
        self.wanted_job.store(job.number, Ordering::Relaxed);
        let (number, wanted, calls, news) =
            (job.number, self.wanted_job.clone(), self.calls.clone(), self.news.clone());
        thread::spawn(move || {
            let (started, mut report_due) = (Instant::now(), Instant::now());
            let outcome = run_job(job, |progress| {
                if Instant::now() >= report_due {
                    report_due = Instant::now() + PROGRESS_INTERVAL;
                    let seconds_left = progress.seconds_left(started.elapsed().as_secs_f32());
                    _ = news.send(FromAgent::Progress { progress, seconds_left });
                }
                wanted.load(Ordering::Relaxed) == number
            });
            _ = calls.blocking_send(Box::new(|bench| bench.session.handle(Command::Trained(outcome))));
        });
    }
}
