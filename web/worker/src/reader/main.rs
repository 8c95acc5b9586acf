//! The module that reads the user's files. It answers the Data view itself, and hands frames to the Lab and to replays.

mod captures;
mod data;
mod dropped;

use std::{cell::RefCell, collections::BTreeMap};

use js_sys::Array;
use tlpha_core::{
    formats::{Capture, FormatError},
    protocol::{Batch, decode, encode},
};
use tlpha_worker::{Piece, scope};
use wasm_bindgen::prelude::*;

/// A piece ends at either, so that a replay of many files stays small, and one of sparse IQ does not stall.
const PIECE_VALUES: usize = 1 << 14;
const PIECE_S: f64 = 0.005;

thread_local! {
    static STREAMS: RefCell<BTreeMap<usize, Result<Capture, FormatError>>> = RefCell::default();
}

fn main() {
    console_error_panic_hook::set_once();
}

#[wasm_bindgen(js_name = takeFiles)]
pub fn take_files(files: &Array) {
    STREAMS.take();
    dropped::replace(files);
}

#[wasm_bindgen]
pub fn answer(data_request: &[u8]) {
    data::handle(decode(data_request).expect("the modules are built together"));
}

/// Each capture's position and name.
#[wasm_bindgen]
pub fn list() -> Vec<u8> {
    encode(&dropped::captures())
}

/// Starts the capture at `position` from its beginning.
#[wasm_bindgen]
pub fn open(position: usize, settings: &[u8]) {
    let settings = decode(settings).expect("the modules are built together");
    STREAMS.with_borrow_mut(|streams| streams.insert(position, captures::open(position, &settings, &None)));
}

#[wasm_bindgen]
pub fn read(position: usize) -> Vec<u8> {
    STREAMS.with_borrow_mut(|streams| {
        let piece = match streams.get_mut(&position) {
            Some(Ok(capture)) => next_piece(capture),
            Some(Err(error)) => (Batch::default(), Some(Err(error.to_string()))),
            None => (Batch::default(), Some(Err("other files were chosen meanwhile".into()))),
        };
        if piece.1.is_some() {
            streams.remove(&position);
        }
        encode(&piece)
    })
}

fn next_piece(capture: &mut Capture) -> Piece {
    let (mut batch, mut values, due_s) = (Batch::default(), 0, scope::now_s() + PIECE_S);
    while values == 0 || (values < PIECE_VALUES && scope::now_s() < due_s) {
        match capture.next() {
            Some(Ok(frame)) => {
                values += frame.values.len();
                batch.0.push(frame.into());
            }
            Some(Err(error)) => return (batch, Some(Err(error.to_string()))),
            None => return (batch, Some(Ok(()))),
        }
    }
    (batch, None)
}
