//! What the Data view shows of a set of captures, gathered frame by frame in bounded memory.

use std::{cmp::Reverse, collections::BTreeMap};

use tlpha_csi::{
    Complex32, DeviceId, Frame,
    protocol::{
        WATERFALL_COLUMNS, Waterfall,
        data::{Detail, Lines, Overview},
    },
};
use tlpha_features::Aligner;
use tlpha_formats::Summary;

use crate::live::response::{MOST_CHAINS, WATERFALL_ROWS, waterfall_column};

const DEVICES_SHOWN: usize = 100;
/// The frames kept for drawing hold at most about this many values: 256 MB.
const KEPT_VALUES: usize = 32_000_000;
/// The stretch of the delay profile drawn around the strongest path, in units of 1/bandwidth.
const DELAYS: std::ops::RangeInclusive<f64> = -8.0..=48.0;
const FLOOR_DB: f32 = -60.0;

#[derive(Default)]
pub struct Survey {
    summary: Summary,
    samples: BTreeMap<DeviceId, Sample>,
    kept_values: usize,
}

/// Every 2^`halvings`th usable frame of one device.
#[derive(Default)]
struct Sample {
    frames: Vec<Frame>,
    seen: u64,
    halvings: u32,
}

impl Sample {
    fn values(&self) -> usize {
        self.frames.iter().map(|frame| frame.values.len()).sum()
    }

    /// Returns how many values that let go.
    fn halve(&mut self) -> usize {
        let before = self.values();
        self.frames = std::mem::take(&mut self.frames).into_iter().step_by(2).collect();
        self.halvings = (self.halvings + 1).min(u64::BITS - 1);
        before - self.values()
    }
}

impl Survey {
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn add(&mut self, frame: Frame) {
        self.summary.add(&frame);
        let crowded = self.kept_values > KEPT_VALUES;
        if !frame.is_usable() || (crowded && !self.samples.contains_key(&frame.id)) {
            return;
        }
        let sample = self.samples.entry(frame.id.clone()).or_default();
        if sample.seen.is_multiple_of(1 << sample.halvings) {
            self.kept_values += frame.values.len();
            sample.frames.push(frame);
            if crowded || sample.frames.len() > WATERFALL_COLUMNS {
                self.kept_values -= sample.halve();
            }
        }
        sample.seen += 1;
    }

    /// Without the files, which the caller knows.
    pub fn overview(&self) -> Overview {
        let mut devices: Vec<_> = self.summary.devices.iter().collect();
        devices.sort_by_key(|(_, device)| Reverse(device.timing.frames));
        let more_devices = devices.split_off(devices.len().min(DEVICES_SHOWN)).len();
        devices.sort_by_key(|(id, _)| (id.as_str().len(), *id));
        Overview {
            files: Vec::new(),
            layouts: self.summary.layouts.iter().map(|it| (it.layout.to_string(), it.frames)).collect(),
            devices: devices.into_iter().map(|(id, device)| (id.clone(), device.timing.to_string())).collect(),
            more_devices,
            unusable_frames: self.summary.unusable_frames,
        }
    }

    /// `None` for a device of which no frame was kept.
    pub fn detail(&self, id: &DeviceId, column: usize) -> Option<Detail> {
        let Sample { frames, halvings, .. } = self.samples.get(id)?;
        let frame = frames.get(column).or(frames.last())?;
        let mut aligner = Aligner::new(&frame.layout);
        let mut aligned = frame.clone();
        aligner.align(&mut aligned.values);

        let subcarriers = frame.layout.subcarriers();
        let over_subcarriers = |frame: &Frame, measure: fn(&Complex32) -> f32| -> Lines {
            let point = |(&index, value): (&i16, &Complex32)| (f64::from(index), f64::from(measure(value)));
            frame.chains().take(MOST_CHAINS).map(|chain| subcarriers.iter().zip(chain).map(point).collect()).collect()
        };
        let span = f64::from(subcarriers[subcarriers.len() - 1] - subcarriers[0] + 1);
        let unit = frame.layout.spacing_hz().map_or(1.0, |spacing_hz| 1e9 / (span * spacing_hz));
        let profile = |chain: &[Complex32]| {
            let response = aligner.delay_response(chain);
            let bins = response.len() as isize;
            let point = |bin: isize| {
                let amplitude = response[bin.rem_euclid(bins) as usize].norm() / chain.len() as f32;
                (bin as f64 * span / bins as f64, f64::from(decibels(amplitude)))
            };
            // Where subcarriers are grouped, the profile repeats after as many delays as there are of them.
            let last = (chain.len() as f64 * 0.75).min(*DELAYS.end());
            let shown = (-bins / 8..bins).map(point).filter(|it| (*DELAYS.start()..=last).contains(&it.0));
            shown.map(|(delay, level)| (delay * unit, level)).collect()
        };
        Some(Detail {
            waterfall: Waterfall {
                id: id.clone(),
                layout: frame.layout.to_string(),
                chains: frame.layout.chains().min(MOST_CHAINS),
                rows: WATERFALL_ROWS,
                levels: frames.iter().flat_map(waterfall_column).collect::<Vec<u8>>().into(),
                verdicts: Default::default(),
            },
            stride: 1 << halvings,
            time_s: frame.time_s,
            amplitude_db: over_subcarriers(frame, |value| 20.0 * value.norm().log10()),
            phase_rad: over_subcarriers(&aligned, |value| value.arg()),
            delay_profile_db: aligned.chains().take(MOST_CHAINS).map(profile).collect(),
            delay_in_ns: frame.layout.spacing_hz().is_some(),
        })
    }
}

fn decibels(amplitude: f32) -> f32 {
    (20.0 * amplitude.log10()).max(FLOOR_DB)
}

#[cfg(test)]
mod tests {
    use std::{f32::consts::TAU, sync::Arc};

    use tlpha_csi::Layout;

    use super::*;

    #[test]
    fn thins_evenly_and_finds_an_echo_at_its_delay() {
        let layout = Arc::new(Layout::centred(64, Some(312_500.0), 1, 1).unwrap());
        let echo = |index: i16| 1.0 + Complex32::from_polar(0.5, -TAU * f32::from(index) * 312_500.0 * 400e-9);
        let values: Vec<Complex32> = layout.subcarriers().iter().copied().map(echo).collect();
        let mut survey = Survey::default();
        (0..1000).for_each(|time| survey.add(Frame::new(time.into(), "a".into(), layout.clone(), values.clone())));

        let detail = survey.detail(&"a".into(), 10).unwrap();
        assert_eq!((detail.stride, detail.time_s, detail.waterfall.levels.len()), (4, 40.0, 250 * WATERFALL_ROWS));
        let late = detail.delay_profile_db[0].iter().filter(|point| point.0 > 150.0);
        let (delay_ns, level_db) = late.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert!((delay_ns - 400.0).abs() < 13.0 && (level_db + 7.0).abs() < 0.5, "{delay_ns} ns, {level_db} dB");
    }
}
