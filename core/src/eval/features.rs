//! The Conv-LSTM paper's Figures 6 to 8: what the 2D-MV makes of one device and its spoofer.

use std::collections::VecDeque;

use tlpha_csi::{Frame, protocol::Settings};
use tlpha_features::{Amplitudes, append_2d_mv};

use super::{Measure, data::Probe, results::Point};

/// More would only blot the chart.
const MOST_FRAMES: usize = 400;
const USUAL_WINDOW: u32 = 20;

/// No method runs here, so the window follows the frames that are truly genuine.
pub fn points(lesson: &[Frame], probes: &[Probe], settings: Settings) -> Vec<Point> {
    let window_frames = settings.window.unwrap_or(USUAL_WINDOW) as usize;
    let first = &probes[0].frame;
    let alike = |frame: &Frame| frame.id == first.id && frame.layout == first.layout;
    let latest = lesson.iter().rev().filter(|frame| alike(frame)).take(window_frames);
    // Newest first.
    let mut window: VecDeque<Amplitudes> = latest.map(|frame| Amplitudes::of(frame, settings.align)).collect();
    let (mut points, mut shown) = (Vec::new(), [false; 2]);
    for probe in probes.iter().filter(|probe| alike(&probe.frame)).take(MOST_FRAMES) {
        let (query, mut matrix) = (Amplitudes::of(&probe.frame, settings.align), Vec::new());
        append_2d_mv(&window, &query, &mut matrix);
        let part = if probe.is_spoofed() { "spoofed" } else { "genuine" };
        let mut add = |measure, value: f32, axis, at: f64| {
            points.push(Point { part: Some(part.into()), ..Point::along(measure, value.into(), axis, at) });
        };
        if !std::mem::replace(&mut shown[usize::from(probe.is_spoofed())], true) {
            for (&subcarrier, &amplitude) in first.layout.subcarriers().iter().zip(query.values()) {
                add(Measure::Amplitude, amplitude, Measure::Subcarrier, subcarrier.into());
            }
            for (row, pair) in (1..).zip(matrix.as_chunks::<2>().0.iter().rev()) {
                add(Measure::Distance, pair[0], Measure::WindowFrame, row.into());
                add(Measure::Correlation, pair[1], Measure::WindowFrame, row.into());
            }
        }
        let mean = |column: usize| matrix.iter().skip(column).step_by(2).sum::<f32>() / window.len() as f32;
        add(Measure::Distance, mean(0), Measure::Time, probe.time_s);
        add(Measure::Correlation, mean(1), Measure::Time, probe.time_s);
        add(Measure::Correlation, mean(1), Measure::Distance, mean(0).into());
        if !probe.is_spoofed() {
            window.push_front(query);
            window.truncate(window_frames);
        }
    }
    points
}
