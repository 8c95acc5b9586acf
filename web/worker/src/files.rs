//! The user's files as frames, through the reader module that `static/start.js` loads beside this one.

use tlpha_core::{
    formats::{Capture, FormatError},
    protocol::{
        data::{DataRequest, ReadSettings},
        decode, encode,
    },
    stage::{Replay, Stage, Track},
};
use tlpha_worker::Piece;

mod reader {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(js_namespace = reader)]
    extern "C" {
        pub fn answer(data_request: &[u8]);
        pub fn list() -> Vec<u8>;
        pub fn open(position: usize, settings: &[u8]);
        pub fn read(position: usize) -> Vec<u8>;
    }
}

pub fn answer(request: &DataRequest) {
    reader::answer(&encode(request));
}

/// Each capture's position and name.
pub fn list() -> Vec<(usize, String)> {
    decode(&reader::list()).expect("the modules are built together")
}

pub fn open(position: usize, settings: &ReadSettings) -> Capture {
    reader::open(position, &encode(settings));
    let (mut arrivals, mut end) = (Vec::new().into_iter(), None);
    Capture::from_fn("dropped file", move |_| {
        if arrivals.len() == 0 && end.is_none() {
            let (batch, ending): Piece = decode(&reader::read(position)).expect("the modules are built together");
            (arrivals, end) = (batch.0.into_iter(), ending);
        }
        match (arrivals.next(), &end) {
            (None, Some(Err(cause))) => Err(FormatError::Unsupported(cause.clone())),
            (arrival, _) => Ok(arrival.map(|arrival| arrival.frame)),
        }
    })
}

/// Plays the files that can be read; the Data view has told of the others.
pub fn replay(settings: &ReadSettings, once: bool) -> Result<Stage, String> {
    let track = |(position, name): &(usize, String)| {
        let (position, settings) = (*position, settings.clone());
        Track::new(name, Box::new(move || Ok(open(position, &settings))), None).ok()
    };
    let captures = list();
    let tracks: Vec<Track> = captures.iter().filter_map(track).collect();
    let name = match tracks.len() {
        0 => return Err("none of the files can be read".into()),
        1 => captures[0].1.clone(),
        count => format!("{} and {} more", captures[0].1, count - 1),
    };
    Ok(Stage::replay(&name, Replay::new(tracks, !once)))
}
