//! What the Lab view knows, and the routing of messages between the pool and the worker that keeps the results.

use std::collections::BTreeMap;

use js_sys::Array;
use leptos::{prelude::*, task::spawn_local};
use tlpha_csi::protocol::{
    FromWorker, ToWorker,
    data::ReadSettings,
    lab::{Export, Figures, LabReply, LabRequest, Outline, Preset, Recipe},
};
use wasm_bindgen::JsCast;
use web_sys::File;

use super::link;
use crate::{
    files,
    state::Page,
    storage::{LATEST, RESULTS},
    worker::Worker,
};

pub const MOST_WORKERS: u32 = 16;
const USUAL_MOST_WORKERS: u32 = 8;

/// What a link holds. Numbers left out are the text's own.
#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub text: String,
    pub quick: bool,
    pub seed: Option<u32>,
    pub seeds: Option<u32>,
}

#[derive(Clone, Default, PartialEq)]
pub enum Status {
    #[default]
    Idle,
    /// The results of the run before are still there.
    Starting,
    Running,
    Finished,
    /// The results are those that the browser kept.
    Restored,
    Cancelled,
    Failed(String),
}

#[derive(Default)]
struct Pool {
    workers: Vec<Worker>,
    /// Those not yet handed out.
    runs: std::ops::Range<u32>,
}

#[derive(Clone, Copy)]
pub struct Lab {
    pub page: Page,
    pub presets: RwSignal<Vec<Preset>>,
    pub draft: RwSignal<Draft>,
    /// By name, each with whether it is for the test alone.
    pub captures: RwSignal<BTreeMap<String, (File, bool)>, LocalStorage>,
    pub reading: RwSignal<ReadSettings>,
    pub workers: RwSignal<u32>,
    pub checked: RwSignal<Result<Outline, String>>,
    pub status: RwSignal<Status>,
    pub figures: RwSignal<Figures>,
    /// To the settings behind the figures.
    pub link: RwSignal<String>,
    keeper: StoredValue<Option<Worker>, LocalStorage>,
    pool: StoredValue<Pool, LocalStorage>,
}

impl Lab {
    pub fn start(page: Page) -> Self {
        let cores = window().navigator().hardware_concurrency() as u32;
        let lab = Self {
            page,
            presets: RwSignal::default(),
            draft: RwSignal::default(),
            captures: RwSignal::new_local(BTreeMap::new()),
            reading: RwSignal::default(),
            workers: RwSignal::new(cores.clamp(1, USUAL_MOST_WORKERS)),
            checked: RwSignal::new(Ok(Outline::default())),
            status: RwSignal::default(),
            figures: RwSignal::default(),
            link: RwSignal::default(),
            keeper: StoredValue::new_local(None),
            pool: StoredValue::new_local(Pool::default()),
        };
        lab.keeper.set_value(Some(lab.spawn(0)));
        lab.ask(LabRequest::ListPresets);
        spawn_local(async move {
            match RESULTS.get(LATEST).await {
                Ok(kept) => kept.into_iter().for_each(|bytes| lab.ask(LabRequest::Restore(bytes.into()))),
                Err(cause) => page.complain(cause),
            }
        });
        Effect::new(move || lab.ask(LabRequest::Check(lab.recipe())));
        lab
    }

    pub fn follow_link(self) {
        match self.presets.with_untracked(|presets| link::opened(presets).filter(|_| !presets.is_empty())) {
            Some(Ok(draft)) => self.draft.set(draft),
            Some(Err(cause)) => self.page.complain(cause),
            None => {}
        }
    }

    /// Takes a preset in place of the settings, at the size that was chosen.
    pub fn choose(self, preset: &Preset) {
        self.draft.update(|draft| *draft = Draft { text: preset.text.clone(), quick: draft.quick, ..Draft::default() });
    }

    pub fn add_captures(self, files: &Array) {
        let stamp = |file: &File| (file.size(), file.last_modified());
        self.captures.update(|captures| {
            for file in files.iter().map(File::unchecked_from_js) {
                let (name, own) = (file.name(), stamp(&file));
                if stamp(&captures.entry(name.clone()).or_insert((file, false)).0) != own {
                    self.page.complain(format!("Another {name} is among the captures. Remove it, or rename this one."));
                }
            }
        });
    }

    pub fn is_busy(self) -> bool {
        self.status.with(|status| matches!(status, Status::Starting | Status::Running))
    }

    pub fn run(self) {
        self.status.set(Status::Starting);
        self.ask(LabRequest::Begin(untrack(|| self.recipe())));
    }

    /// Ending the pool's workers stops them at once, and frees their memory.
    pub fn stop(self, status: Status) {
        self.pool.set_value(Pool::default());
        self.status.set(status);
    }

    pub fn ask(self, request: LabRequest) {
        self.keeper.with_value(|keeper| keeper.as_ref().map(|keeper| keeper.send(&ToWorker::Lab(request))));
    }

    fn recipe(self) -> Recipe {
        let Draft { text, quick, seed, seeds } = self.draft.get();
        let changes = [seed.map(|seed| format!("seed = {seed}")), seeds.map(|seeds| format!("seeds = {seeds}"))];
        let names = |tested| self.captures.read().iter().filter(|it| it.1.1 == tested).map(|it| it.0.clone()).collect();
        let changes = changes.into_iter().flatten().collect();
        Recipe { text, quick, changes, captures: names(false), test_captures: names(true) }
    }

    /// `place` is the worker's in the pool. The keeper of the results never says that it is idle, and needs none.
    fn spawn(self, place: usize) -> Worker {
        let hear = move |message| {
            if let FromWorker::Lab(reply) = message {
                self.hear(place, reply);
            }
        };
        Worker::spawn(hear, move |what| self.stop(Status::Failed(format!("a worker {what}"))))
    }

    fn hear(self, place: usize, reply: LabReply) {
        match reply {
            LabReply::Presets(presets) => {
                self.draft.set(Draft { text: presets[0].text.clone(), quick: true, ..Draft::default() });
                self.presets.set(presets);
                self.follow_link();
            }
            LabReply::Checked(outline) => self.checked.set(outline),
            LabReply::Begun(recipe, outline) => {
                self.link.set(self.draft.with_untracked(link::to));
                self.fill_pool(&recipe, outline.runs);
            }
            LabReply::Figures(figures) => {
                if self.status.get_untracked() == Status::Running && figures.finished_runs == figures.outline.runs {
                    self.stop(Status::Finished);
                    self.ask(LabRequest::Keep(self.link.get_untracked()));
                }
                self.figures.set(*figures);
            }
            LabReply::Exported(Export::Csv, bytes) => files::download("results.csv", &bytes),
            LabReply::Exported(Export::Json, bytes) => files::download("results.json", &bytes),
            LabReply::Kept(bytes) => spawn_local(async move {
                RESULTS.put(LATEST, Some(&bytes), false).await.unwrap_or_else(|cause| self.page.complain(cause));
            }),
            LabReply::Restored { figures, link } if self.status.get_untracked() == Status::Idle => {
                self.figures.set(*figures);
                self.link.set(link);
                self.status.set(Status::Restored);
            }
            LabReply::Restored { .. } => {}
            LabReply::Found(findings) => self.ask(LabRequest::Collect(findings)),
            LabReply::Idle => self.pool.update_value(|pool| {
                pool.runs.next().inspect(|&run| pool.workers[place].send(&ToWorker::Lab(LabRequest::Run(run))));
            }),
            LabReply::Failed(cause) => self.stop(Status::Failed(cause)),
        }
    }

    fn fill_pool(self, recipe: &Recipe, runs: u32) {
        if self.status.get_untracked() != Status::Starting {
            return;
        }
        let files: Array = self.captures.with_untracked(|captures| captures.values().map(|it| &it.0).collect());
        let join = ToWorker::Lab(LabRequest::Join(recipe.clone(), self.reading.get_untracked()));
        let workers: Vec<Worker> =
            (0..runs.min(self.workers.get_untracked())).map(|it| self.spawn(it as usize)).collect();
        for worker in &workers {
            worker.send_files(&files);
            worker.send(&join);
        }
        self.pool.set_value(Pool { workers, runs: 0..runs });
        self.status.set(Status::Running);
    }
}
