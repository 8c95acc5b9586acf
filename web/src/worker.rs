//! A worker, as the page sees it.

use std::{cell::RefCell, rc::Rc};

use js_sys::{Array, ArrayBuffer, Uint8Array};
use tlpha_csi::protocol::{FromWorker, ToWorker, decode, encode};
use wasm_bindgen::prelude::*;
use web_sys::MessageEvent;

#[wasm_bindgen(module = "/src/worker.js")]
extern "C" {
    #[wasm_bindgen(js_name = startWorker)]
    fn start_worker() -> web_sys::Worker;
}

/// Dropping it ends the worker, whatever it is doing.
pub struct Worker {
    line: Rc<Line>,
    _callbacks: [Closure<dyn Fn(JsValue)>; 2],
}

struct Line {
    worker: web_sys::Worker,
    /// Messages wait here until the worker has loaded.
    waiting: RefCell<Option<Vec<JsValue>>>,
}

impl Line {
    fn send(&self, message: JsValue) {
        if let Some(waiting) = self.waiting.borrow_mut().as_mut() {
            return waiting.push(message);
        }
        let moved: Array = message.dyn_ref::<ArrayBuffer>().into_iter().collect();
        self.worker.post_message_with_transfer(&message, &moved).expect("buffers and files can be posted");
    }
}

impl Worker {
    /// `on_crash` is told what happened, in words that follow the worker's name.
    pub fn spawn(on_message: impl Fn(FromWorker) + 'static, on_crash: impl Fn(&str) + 'static) -> Self {
        let line = Rc::new(Line { worker: start_worker(), waiting: RefCell::new(Some(Vec::new())) });
        let (heard, crashed) = (line.clone(), line.clone());
        let crash = Closure::new(move |_| {
            let loaded = crashed.waiting.borrow().is_none();
            on_crash(if loaded { "stopped, perhaps for lack of memory" } else { "could not be loaded" });
        });
        let hear = Closure::new(move |event: JsValue| {
            let bytes = Uint8Array::new(&event.unchecked_ref::<MessageEvent>().data()).to_vec();
            match decode(&bytes).expect("page and worker are built together") {
                FromWorker::Ready => heard.waiting.take().into_iter().flatten().for_each(|early| heard.send(early)),
                message => on_message(message),
            }
        });
        let callbacks: [Closure<dyn Fn(JsValue)>; 2] = [hear, crash];
        line.worker.set_onmessage(Some(callbacks[0].as_ref().unchecked_ref()));
        line.worker.set_onerror(Some(callbacks[1].as_ref().unchecked_ref()));
        Self { line, _callbacks: callbacks }
    }

    pub fn send(&self, message: &ToWorker) {
        self.line.send(Uint8Array::from(encode(message).as_slice()).buffer().into());
    }

    /// Files go as handles, and the worker reads them in pieces.
    pub fn send_files(&self, files: &Array) {
        self.line.send(files.into());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.line.worker.set_onmessage(None);
        self.line.worker.set_onerror(None);
        self.line.worker.terminate();
    }
}
