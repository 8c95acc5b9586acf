//! Decides when the model is kept in the browser, and under which name.

use tlpha_core::{
    engine::Engine,
    protocol::{FromWorker, SourceStatus},
};

use crate::scope::{now_s, post};

/// An adaptive model changes with every frame, so it is also kept this often.
const INTERVAL_S: f64 = 30.0;

/// A model keeps the name of the sources that it began with, so that it never overwrites another's.
#[derive(Default)]
pub struct Keeper {
    name: Option<String>,
    revision: u64,
    due_s: f64,
}

impl Keeper {
    /// Asks for these sources' model, unless the engine has one of its own.
    pub fn meet(&mut self, sources: &[SourceStatus], engine: &Engine) {
        let name = sources.iter().map(|source| source.name.as_str()).collect::<Vec<_>>().join(" + ");
        if self.name.as_ref() != Some(&name) && engine.devices().is_empty() {
            post(&FromWorker::WantsModel(name.clone()));
            *self = Self { name: Some(name), revision: engine.revision(), due_s: now_s() + INTERVAL_S };
        }
    }

    pub fn tick(&mut self, engine: &Engine) {
        let (model, changed) = (engine.model(), engine.revision() != self.revision);
        let has_devices = !model.is_empty();
        let adapted = has_devices && model.settings().method.adapts() && now_s() >= self.due_s;
        if let Some(name) = self.name.clone().filter(|_| changed || adapted) {
            (self.revision, self.due_s) = (engine.revision(), now_s() + INTERVAL_S);
            post(&FromWorker::KeepModel {
                name,
                model: has_devices.then(|| model.to_bytes().into()),
                adapted: !changed,
            });
        }
    }
}
