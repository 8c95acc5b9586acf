//! The chosen files, and the worker that reads them.

use js_sys::Array;
use leptos::prelude::*;
use tlpha_csi::{
    DeviceId,
    protocol::{
        FromWorker, ToWorker,
        data::{DataReply, DataRequest, Detail, Overview, ReadSettings},
    },
};

use crate::{files, state::Page, worker::Worker};

#[derive(Clone, Copy)]
pub struct Data {
    pub settings: RwSignal<ReadSettings>,
    /// While files are being read.
    pub progress: RwSignal<Option<f32>>,
    pub overview: RwSignal<Overview>,
    pub detail: RwSignal<Option<Detail>>,
    page: Page,
    files: StoredValue<Array, LocalStorage>,
    worker: StoredValue<Option<Worker>, LocalStorage>,
}

impl Data {
    pub fn new(page: Page) -> Self {
        let data = Self {
            settings: RwSignal::default(),
            progress: RwSignal::default(),
            overview: RwSignal::default(),
            detail: RwSignal::default(),
            page,
            files: StoredValue::new_local(Array::new()),
            worker: StoredValue::new_local(None),
        };
        Effect::watch(move || data.settings.track(), move |_, _, _| data.read(), false);
        data
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Answers about the last files' axes do not carry over to these.
    pub fn open(self, files: Array) {
        self.files.set_value(files);
        self.settings.update(|settings| (settings.axes, settings.variable) = (None, None));
    }

    /// Follows every update of the settings. A fresh worker ends any reading under way.
    fn read(self) {
        self.close();
        if self.files.with_value(Array::length) == 0 {
            return;
        }
        let crashed = move |what: &str| {
            self.progress.set(None);
            self.page.complain(format!("The reader {what}. tlpha inspect takes larger files."));
        };
        let worker = Worker::spawn(move |message| self.hear(message), crashed);
        self.files.with_value(|files| worker.send_files(files));
        self.worker.set_value(Some(worker));
        self.progress.set(Some(0.0));
        self.ask(DataRequest::Open(self.settings.get_untracked()));
    }

    pub fn close(self) {
        self.worker.set_value(None);
        self.progress.set(None);
        self.overview.set(Overview::default());
        self.detail.set(None);
    }

    pub fn show(self, id: DeviceId, column: usize) {
        self.ask(DataRequest::Show { id, column });
    }

    pub fn ask(self, request: DataRequest) {
        self.worker.with_value(|worker| worker.as_ref().map(|worker| worker.send(&ToWorker::Data(request))));
    }

    /// Makes the files the Live view's source.
    pub fn replay(self, keep_model: bool) {
        self.files.with_value(|files| self.page.replay(files, self.settings.get_untracked(), keep_model));
        _ = location().set_hash("live");
    }

    fn hear(self, message: FromWorker) {
        let FromWorker::Data(reply) = message else { return };
        self.progress.set(if let DataReply::Progress(share) = reply { Some(share) } else { None });
        match reply {
            DataReply::Progress(_) => {}
            DataReply::Overview(overview) => {
                overview.devices.first().inspect(|(id, _)| self.show(id.clone(), 0));
                self.overview.set(overview);
            }
            DataReply::Detail(detail) => self.detail.set(Some(detail)),
            DataReply::File { name, bytes } => files::download(&name, &bytes),
            DataReply::Error(text) => self.page.complain(text),
        }
    }
}
