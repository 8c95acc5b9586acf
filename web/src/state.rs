//! What the page knows, and the routing of messages between its two workers.

use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::{
    DeviceId,
    protocol::{
        ByteBuf, Command, DeviceView, Event, Fit, FromWorker, Job, Link, Outcome, Phase, Scenario, Snapshot,
        SourceCommand, SourceKind, SourceStatus, ToWorker, Window, data::ReadSettings,
    },
};

use crate::{
    address::{self, Address},
    files,
    storage::MODELS,
    worker::Worker,
};

const NOTICES_SHOWN: usize = 3;
const CURVE_POINTS: usize = 400;

#[derive(Clone, PartialEq)]
pub struct Notice {
    pub is_error: bool,
    pub text: String,
}

/// The latest job.
#[derive(Clone, Default, PartialEq)]
pub struct Training {
    pub job: u64,
    pub done: f32,
    pub seconds_left: Option<f32>,
    pub curve: Vec<Fit>,
    pub warnings: Vec<String>,
}

/// The state of the worker that judges.
#[derive(Clone, Default, PartialEq)]
pub enum Health {
    #[default]
    Loading,
    Running,
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct Page {
    pub health: RwSignal<Health>,
    /// Whether the Live view is the one shown.
    pub live_shown: Memo<bool>,
    pub snapshot: RwSignal<Snapshot>,
    pub link: RwSignal<Link>,
    /// The agent that was chosen as the source.
    pub agent: RwSignal<Option<Address>>,
    pub training: RwSignal<Training>,
    pub notices: RwSignal<Vec<Notice>>,
    /// For the next enrolment.
    pub window: RwSignal<Window>,
    /// The names of the models that the browser keeps.
    pub kept_models: RwSignal<Vec<String>>,
    /// The latest snapshot, while nobody sees it: drawing it would slow the other views' work.
    unseen: StoredValue<Option<Snapshot>>,
    /// The page has paused its own simulation for the same reason, until the Live view is back.
    resting: StoredValue<bool>,
    engine: StoredValue<Option<Worker>, LocalStorage>,
    trainer: StoredValue<Option<Worker>, LocalStorage>,
}

impl Page {
    pub fn start(live_shown: Memo<bool>) -> Self {
        let page = Self {
            health: RwSignal::default(),
            live_shown,
            agent: RwSignal::default(),
            unseen: StoredValue::default(),
            resting: StoredValue::default(),
            snapshot: RwSignal::default(),
            link: RwSignal::default(),
            training: RwSignal::default(),
            notices: RwSignal::default(),
            window: RwSignal::default(),
            kept_models: RwSignal::default(),
            engine: StoredValue::new_local(None),
            trainer: StoredValue::new_local(None),
        };
        let crashed = move |what: &str| page.health.set(Health::Failed(format!("The engine {what}. Reload the page.")));
        page.engine.set_value(Some(Worker::spawn(move |message| page.hear(message), crashed)));
        page.replace_trainer();
        Effect::watch(move || live_shown.get(), move |_, _, _| page.show_snapshot(), false);
        page
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// A part of the snapshot, which wakes its readers only when it changes.
    pub fn watch<T: PartialEq + Send + Sync + 'static>(
        self,
        part: impl Fn(&Snapshot) -> T + Send + Sync + 'static,
    ) -> Memo<T> {
        Memo::new(move |_| self.snapshot.with(&part))
    }

    /// The same for one device.
    pub fn watch_device<T>(self, id: &DeviceId, part: impl Fn(&DeviceView) -> T + Send + Sync + 'static) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        let id = id.clone();
        self.watch(move |snapshot| {
            snapshot.devices.iter().find(|device| device.id == id).map(&part).unwrap_or_default()
        })
    }

    pub fn device_ids(self) -> Memo<Vec<DeviceId>> {
        self.watch(|snapshot| snapshot.devices.iter().map(|device| device.id.clone()).collect())
    }

    pub fn send(self, message: &ToWorker) {
        self.engine.with_value(|worker| worker.iter().for_each(|worker| worker.send(message)));
    }

    pub fn simulate(self, name: &str, scenario: Scenario) {
        self.leave_source(None);
        self.send(&ToWorker::Simulate { name: name.into(), scenario });
    }

    /// What a visitor without an agent sees.
    pub fn demonstrate(self) {
        self.simulate("office", Scenario::office());
    }

    pub fn replay(self, files: &js_sys::Array, settings: ReadSettings, keep_model: bool) {
        self.leave_source(None);
        self.engine.with_value(|worker| worker.iter().for_each(|worker| worker.send_files(files)));
        self.send(&ToWorker::Replay { settings, keep_model });
    }

    /// Returns whether `address` is well formed.
    pub fn connect(self, address: &str) -> bool {
        let Ok(address) = Address::parse(address).map_err(|cause| self.complain(cause.into())) else { return false };
        self.send(&ToWorker::Connect { url: address.socket(), token: address.token.clone() });
        self.leave_source(Some(address));
        true
    }

    /// `address` is that of the next source, if it is an agent.
    fn leave_source(self, address: Option<Address>) {
        address::remember(address.as_ref());
        self.agent.set(address);
        self.resting.set_value(false);
        self.unseen.set_value(None);
    }

    pub fn command(self, command: Command) {
        self.send(&ToWorker::Engine(command));
    }

    pub fn steer(self, source: usize, command: SourceCommand) {
        self.send(&ToWorker::Steer { source, command });
    }

    pub fn enroll(self, ids: Vec<DeviceId>) {
        self.command(Command::Enroll { ids, window: self.window.get_untracked() });
    }

    pub fn complain(self, text: String) {
        self.notify(Notice { is_error: true, text });
    }

    pub fn notify(self, notice: Notice) {
        self.notices.update(|notices| {
            notices.retain(|known| *known != notice);
            notices.push(notice);
            notices.drain(..notices.len().saturating_sub(NOTICES_SHOWN));
        });
    }

    fn show_snapshot(self) {
        if !self.live_shown.get_untracked() {
            let idle =
                self.agent.read_untracked().is_none() && self.unseen.read_value().as_ref().is_some_and(only_simulates);
            if idle {
                self.rest(true);
            }
            return;
        }
        self.rest(false);
        let latest = self.unseen.write_value().take();
        latest.into_iter().for_each(|snapshot| self.snapshot.set(snapshot));
    }

    fn rest(self, resting: bool) {
        if self.resting.get_value() != resting {
            self.resting.set_value(resting);
            self.steer(0, SourceCommand::Pause(resting));
        }
    }

    fn hear(self, message: FromWorker) {
        if self.health.get_untracked() == Health::Loading {
            self.health.set(Health::Running);
        }
        match message {
            FromWorker::Ready | FromWorker::Data(_) | FromWorker::Lab(_) => {}
            FromWorker::Link(link) => self.link.set(link),
            FromWorker::Snapshot(snapshot) => {
                self.unseen.set_value(Some(*snapshot));
                self.show_snapshot();
            }
            FromWorker::Engine(Event::Train(job)) => self.train(job),
            FromWorker::Engine(Event::StopTraining) => self.replace_trainer(),
            FromWorker::Engine(Event::Alert(_)) => {}
            FromWorker::WantsModel(name) => spawn_local(async move {
                let model = MODELS.get(&name).await.map_err(|cause| self.complain(cause));
                self.send(&ToWorker::Restore(model.ok().flatten().map(Into::into)));
                self.kept_models.set(MODELS.names().await.unwrap_or_default());
            }),
            FromWorker::KeepModel { name, model, adapted } => self.keep_model(name, model, adapted),
            FromWorker::Engine(Event::Model(bytes)) => files::download("model.tlpha", &bytes),
            FromWorker::Engine(Event::Recording(bytes)) => files::download("recording.tlrec", &bytes),
            FromWorker::Engine(Event::Warning(text)) => self.training.update(|training| {
                training.warnings.retain(|known| *known != text);
                training.warnings.push(text);
            }),
            FromWorker::Engine(Event::Error(text)) => self.complain(text),
            FromWorker::Progress { progress, seconds_left } => self.training.update(|training| {
                (training.done, training.seconds_left) = (progress.done, Some(seconds_left));
                training.add_to_curve(progress.fit);
            }),
            FromWorker::Trained(outcome) => self.command(Command::Trained(outcome)),
        }
    }

    /// Without a model, forgets the name.
    pub fn keep_model(self, name: String, model: Option<ByteBuf>, adapted: bool) {
        spawn_local(async move {
            MODELS
                .put(&name, model.as_ref().map(|bytes| bytes.as_slice()), adapted)
                .await
                .unwrap_or_else(|cause| self.complain(cause));
            self.kept_models.set(MODELS.names().await.unwrap_or_default());
        });
    }

    fn train(self, job: Job) {
        self.training.set(Training { job: job.number, ..Training::default() });
        if self.trainer.with_value(Option::is_none) {
            self.replace_trainer();
        }
        self.trainer.with_value(|worker| worker.as_ref().map(|worker| worker.send(&ToWorker::Train(job))));
    }

    /// Ending a worker stops it at once and frees its memory. The next one loads while nothing needs it.
    fn replace_trainer(self) {
        let crashed = move |what: &str| {
            self.trainer.set_value(None);
            let model = Err(format!("the worker {what}"));
            let job = self.training.with_untracked(|training| training.job);
            self.hear(FromWorker::Trained(Outcome { job, model, warnings: Vec::new() }));
        };
        self.trainer.set_value(Some(Worker::spawn(move |message| self.hear(message), crashed)));
    }
}

/// Whether a simulation is playing, and no enrolment or recording waits for its frames.
fn only_simulates(snapshot: &Snapshot) -> bool {
    let playing = matches!(&snapshot.sources[..], [SourceStatus { kind: SourceKind::Simulated(it), .. }] if !it.paused);
    playing && snapshot.phase == Phase::Online && snapshot.frames_recorded.is_none()
}

impl Training {
    fn add_to_curve(&mut self, fit: Option<Fit>) {
        let Some(fit) = fit else { return };
        // Each layout has a network of its own, and the curve shows the current one.
        self.curve.retain(|earlier| earlier.epoch < fit.epoch);
        if self.curve.len() == CURVE_POINTS {
            self.curve = self.curve.iter().copied().step_by(2).collect();
        }
        self.curve.push(fit);
    }
}
