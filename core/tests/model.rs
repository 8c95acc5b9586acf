//! What must hold for every method, and for the file.

use std::sync::Arc;

use tlpha_core::{
    auth::{AuthError, Model},
    channel::Simulation,
    csi::{
        Complex32, Frame, Layout,
        random::{generator, index},
    },
    protocol::{Judgement, Method, Scenario, Settings},
};

/// VGG-7 and GC-Net run the same code as TP-Net, for far longer.
fn methods() -> impl Iterator<Item = Method> {
    Method::ALL.into_iter().filter(|method| !matches!(method, Method::Vgg7 | Method::GcNet))
}

fn office(devices: u32, antennas: u32, seed: u64) -> Simulation {
    Simulation::new(&Scenario { devices, antennas, seed, ..Scenario::office() }).unwrap()
}

fn enroll(method: Method, frames: Vec<Frame>) -> Model {
    Model::new(Settings { method, ..Settings::default() }).enroll(frames).unwrap().0
}

fn judge(model: &mut Model, frames: &[Frame]) -> Vec<Judgement> {
    frames.iter().map(|frame| model.judge(frame)).collect()
}

fn accepted(model: &mut Model, frames: &[Frame]) -> f64 {
    judge(model, frames).iter().filter(|judgement| judgement.is_accepted()).count() as f64 / frames.len() as f64
}

#[test]
fn a_device_alone_in_its_layout_does_not_let_strangers_in() {
    for method in [Method::Profile, Method::TpNet] {
        for company in [0, 100] {
            let mut room = office(9, 2, 1);
            let renamed = |frame: Frame| Frame { id: format!("other-{}", frame.id).as_str().into(), ..frame };
            let mut frames: Vec<Frame> = room.frames(100).into_iter().step_by(9).collect();
            frames.extend(office(2, 1, 2).frames(company).into_iter().map(renamed));
            let mut model = enroll(method, frames);

            let (own, strangers): (Vec<_>, Vec<_>) =
                room.frames(30).into_iter().partition(|it| it.id.as_str() == "node-1");
            let strangers: Vec<_> = strangers.into_iter().map(|frame| Frame { id: "node-1".into(), ..frame }).collect();
            let rates = [accepted(&mut model, &own), accepted(&mut model, &strangers)];
            assert!(rates[0] > 0.9 && rates[1] < 0.15, "{method}: {rates:?}");
        }
    }
}

#[test]
fn a_saved_model_judges_as_the_original_and_any_damage_is_refused() {
    for method in methods() {
        let mut room = office(3, 1, 0);
        let mut model = enroll(method, room.frames(60));
        let (bytes, later) = (model.to_bytes(), room.frames(20));
        model.restart();
        assert_eq!(judge(&mut Model::from_bytes(&bytes).unwrap(), &later), judge(&mut model, &later), "{method}");

        let random = &mut generator(0, 0);
        for _ in 0..200 {
            assert!(Model::from_bytes(&bytes[..index(random, bytes.len())]).is_err());
            let mut damaged = bytes.clone();
            damaged[index(random, bytes.len())] ^= 1 << index(random, 8);
            assert!(Model::from_bytes(&damaged).is_err(), "{method}");
        }
    }
}

#[test]
fn a_newer_format_is_refused_as_such() {
    let mut bytes = Model::new(Settings::default()).to_bytes();
    let key = br#"\"version\":"#;
    let digit = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[digit] = b'9';
    assert!(matches!(Model::from_bytes(&bytes), Err(AuthError::NewerModel { found: 9, .. })));
}

#[test]
fn frames_with_nothing_to_judge_are_never_accepted() {
    let frames = office(2, 2, 0).frames(60);
    let mut spike = Frame { values: vec![Complex32::ZERO; 104], ..frames[0].clone() };
    spike.values[7] = Complex32::ONE;
    for method in [Method::Profile, Method::Threshold, Method::Gmm, Method::PcaGmm, Method::KltGmm] {
        assert!(!enroll(method, frames.clone()).judge(&spike).is_accepted(), "{method}");
    }

    let layout = Arc::new(Layout::centred(1, None, 2, 1).unwrap());
    let narrow = |frame: &Frame| Frame { layout: layout.clone(), values: frame.values[..2].to_vec(), ..frame.clone() };
    for method in methods().filter(|&method| method != Method::Profile) {
        let learned =
            Model::new(Settings { method, ..Settings::default() }).enroll(frames.iter().map(narrow).collect());
        assert!(matches!(learned, Err(AuthError::TooFewSubcarriers(_))), "{method}");
    }
}
