//! The worker's clock and its line to the page.

use js_sys::{Array, Uint8Array};
use tlpha_core::protocol::{FromWorker, encode};
use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent, Performance};

thread_local! {
    static CLOCK: Performance = scope().performance().expect("every worker has a clock");
}

pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

pub fn now_s() -> f64 {
    CLOCK.with(Performance::now) / 1000.0
}

pub fn post(message: &FromWorker) {
    let buffer = Uint8Array::from(encode(message).as_slice()).buffer();
    scope().post_message_with_transfer(&buffer, &Array::of1(&buffer)).expect("a buffer can be transferred");
}

pub fn bytes_of(event: &MessageEvent) -> Vec<u8> {
    Uint8Array::new(&event.data()).to_vec()
}
