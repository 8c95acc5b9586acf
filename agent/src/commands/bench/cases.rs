//! What `tlpha bench` times. Unless a row says otherwise, its frames are from 5 devices in the office, 52 x 2 values each.

use anyhow::Result;
use tlpha_core::{
    channel::Simulation,
    csi::{Frame, random::generator},
    features::{Aligner, append_matrix_u, augment, matrix_u_shape},
    phy::Workload,
    protocol::{Augmentation, Method, Scenario},
    survey::Survey,
};
use tlpha_plot::Curves;

use super::stopwatch::{Cost, Stopwatch};
use crate::iq::IqRecording;

const DEVICES: u32 = 5;
const ENROLLED_FRAMES: u32 = 200 * DEVICES;
const STREAMED_FRAMES: u32 = 2000 * DEVICES;

type Measure = dyn Fn(&mut Stopwatch, u32) -> Result<Cost>;

pub struct Case {
    pub name: String,
    /// The usual size, in `unit`.
    pub size: u32,
    pub unit: &'static str,
    pub measure: Box<Measure>,
}

fn case(
    name: impl Into<String>,
    (size, unit): (u32, &'static str),
    measure: impl Fn(&mut Stopwatch, u32) -> Result<Cost> + 'static,
) -> Case {
    Case { name: name.into(), size, unit, measure: Box::new(measure) }
}

/// A command: `line` prepares its inputs, and gives the arguments to time.
fn command(
    name: impl Into<String>,
    size: (u32, &'static str),
    line: impl Fn(&mut Stopwatch, u32) -> Result<String> + 'static,
) -> Case {
    case(name, size, move |watch, size| line(watch, size).and_then(|line| watch.time(&line)))
}

/// Work within this process comes last, since a command's peak memory counts its parent's.
pub fn all() -> Vec<Case> {
    [files(), methods(), life_cycle(), receivers(), library()].into_iter().flatten().collect()
}

fn simulate(watch: &Stopwatch, world: &str, devices: u32, frames: u32) -> String {
    let (seed, each) = (watch.seed, frames / devices);
    format!("simulate {world} --seed {seed} --devices {devices} --frames {each} -o {world}-{devices}-{frames}.npz")
}

fn office(watch: &mut Stopwatch, frames: u32) -> Result<String> {
    watch.prepare(&simulate(watch, "office", DEVICES, frames))
}

fn enroll(watch: &mut Stopwatch, method: Method, frames: u32) -> Result<String> {
    Ok(format!("enroll {} --method {method} -o {method}-{frames}.tlpha", office(watch, frames)?))
}

fn model(watch: &mut Stopwatch, method: Method) -> Result<String> {
    enroll(watch, method, ENROLLED_FRAMES).and_then(|line| watch.prepare(&line))
}

fn write(watch: &mut Stopwatch, format: &str, frames: u32) -> Result<String> {
    let input = office(watch, frames)?;
    Ok(match format {
        "tlrec" => format!("record --source replay:{input},once,speed=10000 -o {frames}.tlrec"),
        _ => format!("convert {input} -o {frames}.{format}"),
    })
}

fn files() -> Vec<Case> {
    let mut cases = Vec::new();
    for (world, _) in Scenario::presets() {
        let line = move |watch: &mut Stopwatch, frames| Ok(simulate(watch, world, DEVICES, frames));
        cases.push(command(format!("simulate {world}"), (ENROLLED_FRAMES, "frames"), line));
    }
    for format in ["npz", "csv", "tlrec"] {
        let size = (STREAMED_FRAMES, "frames");
        cases.push(command(format!("write {format}"), size, move |watch, frames| write(watch, format, frames)));
        cases.push(command(format!("read {format}"), size, move |watch, frames| {
            Ok(format!("inspect {}", write(watch, format, frames).and_then(|line| watch.prepare(&line))?))
        }));
    }
    cases
}

fn methods() -> Vec<Case> {
    let pair = |method: Method| {
        let learn = move |watch: &mut Stopwatch, frames| enroll(watch, method, frames);
        let judge = move |watch: &mut Stopwatch, frames| {
            Ok(format!("verify {} --model {}", office(watch, frames)?, model(watch, method)?))
        };
        [
            command(format!("enroll {method}"), (ENROLLED_FRAMES, "frames"), learn),
            command(format!("verify {method}"), (STREAMED_FRAMES, "frames"), judge),
        ]
    };
    Method::ALL.into_iter().flat_map(pair).collect()
}

fn life_cycle() -> Vec<Case> {
    let (mut cases, frames) = (Vec::new(), (ENROLLED_FRAMES, "frames"));
    for method in [Method::default(), Method::TpNet, Method::ConvLstm] {
        cases.push(command(format!("enroll {method}, by devices"), (DEVICES, "devices"), move |watch, devices| {
            let input = watch.prepare(&simulate(watch, "office", devices, 200 * devices))?;
            Ok(format!("enroll {input} --method {method} -o crowd.tlpha"))
        }));
        cases.push(command(format!("fine-tune {method}"), (200, "frames"), move |watch, frames| {
            let input = watch.prepare(&simulate(watch, "office", 1, frames))?;
            Ok(format!("enroll {input} --from {} -o tuned.tlpha", model(watch, method)?))
        }));
    }
    cases.push(command("train tp-net, 128 x 16, 2 epochs", frames, |watch, frames| {
        let input = watch.prepare(&simulate(watch, "tl-pha", DEVICES, frames))?;
        Ok(format!("train {input} --net tp-net --epochs 2 -o trained.tlpha"))
    }));
    cases.push(command("evaluate, with its charts", frames, |watch, frames| {
        Ok(format!("evaluate {} -o results", office(watch, frames)?))
    }));
    cases
}

fn receivers() -> Vec<Case> {
    let sounder = |name: &'static str| {
        command(format!("receive {name}"), (500, "bursts"), move |watch, bursts| {
            watch.prepare("keygen --replace sensor")?;
            let air =
                watch.prepare(&format!("send sensor {name} --interval 0.001 --count {bursts} -o {name}-{bursts}"))?;
            Ok(format!("inspect {air}.sigmf-meta --receiver {name}"))
        })
    };
    let wifi = command("receive wifi, half busy", (120, "ms of air"), |watch, air_ms| {
        let (workload, name) = (Workload::wifi(1, 1500)?, format!("wifi-{air_ms}.sigmf-meta"));
        let mut recording = IqRecording::create(&watch.path(&name), 1, workload.sample_rate_hz(), None)?;
        let (samples, wanted) = (&workload.samples[0], (workload.sample_rate_hz() * 1e-3) as usize * air_ms as usize);
        for written in (0..wanted).step_by(samples.len()) {
            recording.writer.write(&[&samples[..samples.len().min(wanted - written)]])?;
        }
        recording.save_metadata()?;
        Ok(format!("inspect {name} --receiver wifi"))
    });
    ["sounder", "paper"].into_iter().map(sounder).chain([wifi]).collect()
}

fn office_frames(watch: &Stopwatch, frames: u32) -> Result<Vec<Frame>> {
    let scenario = Scenario { seed: watch.seed, devices: DEVICES, ..Scenario::office() };
    Ok(Simulation::new(&scenario)?.frames((frames / DEVICES) as usize))
}

/// The steps that no command takes by themselves.
fn library() -> Vec<Case> {
    let size = (STREAMED_FRAMES, "frames");
    let mut cases = vec![case("library: align", size, |watch, frames| {
        let frames = office_frames(watch, frames)?;
        let mut aligner = Aligner::new(&frames[0].layout);
        watch.time_call(|| frames.iter().for_each(|frame| aligner.align(&mut frame.values.clone())))
    })];
    for (name, kind) in Augmentation::choices(3).into_iter().filter(|choice| choice.1 != Augmentation::None) {
        cases.push(case(format!("library: augment {name}"), size, move |watch, frames| {
            let (frames, mut matrices) = (office_frames(watch, frames)?, Vec::new());
            frames.iter().for_each(|frame| append_matrix_u(&frame.layout, &frame.values, &mut matrices));
            let (shape, random) = (matrix_u_shape(&frames[0].layout), &mut generator(watch.seed, 0));
            watch.time_call(|| augment(kind, &matrices, shape, random))
        }));
    }
    cases.push(case("library: draw a device's survey", size, |watch, frames| {
        let frames = office_frames(watch, frames)?;
        watch.time_call(|| {
            let mut survey = Survey::default();
            frames.iter().for_each(|frame| survey.add(frame.clone()));
            survey.detail(&frames[0].id, 0)
        })
    }));
    cases.push(case("library: draw a chart", (1000, "points"), |watch, points| {
        let lines = [(0..points).map(f64::from).map(|x| (x, x.sin())).collect()];
        watch.time_call(|| Curves { x_label: "x", y_label: "y", lines: &lines, reach: &[], size: (600, 300) }.svg())
    }));
    cases
}
