//! Cell and struct arrays with one frame in each element, as the Intel and Atheros tools' MATLAB readers make.

use tlpha_csi::{ASSUMED_FRAME_RATE_HZ, Complex32, Frame, Layout};

use super::matrix::{Class, Elements, Matrix, damaged};
use crate::{
    Axes, Axis, FormatError,
    capture::Reader,
    clock::{WrappingClock, stated_time_s},
    context::{AMPLITUDES_ONLY, CUT_OFF, Context, NO_INDICES},
    intel,
    limits::MAX_ID_BYTES,
    tones::{SPACING_HZ, TonePlan},
};

/// What one element holds.
#[derive(Default)]
struct Entry {
    shape: Vec<u64>,
    values: Vec<Complex32>,
    id: String,
    time: Option<f64>,
    clock_us: Option<u32>,
    intel_rate: Option<u16>,
    from_intel: bool,
    from_atheros: bool,
}

pub(super) struct CellReader {
    elements: Elements,
    list: Matrix,
    next_at: u64,
    taken: u64,
    clock: WrappingClock,
}

impl CellReader {
    pub fn new(elements: Elements, list: Matrix) -> Self {
        Self { elements, next_at: list.contents, list, taken: 0, clock: WrappingClock::default() }
    }

    fn read_values(&mut self, matrix: &Matrix, entry: &mut Entry, context: &mut Context) -> Result<(), FormatError> {
        if matrix.class != Class::Numeric || !(2..=Layout::MAX_VALUES as u64).contains(&matrix.count()) {
            return Ok(());
        }
        let (real, next) = self.elements.numbers(matrix.contents, matrix.count())?;
        let imaginary = if matrix.complex {
            self.elements.numbers(next, matrix.count())?.0
        } else {
            context.report.note(AMPLITUDES_ONLY);
            vec![0.0; real.len()]
        };
        entry.shape.clone_from(&matrix.shape);
        entry.values = real.iter().zip(imaginary).map(|(&re, im)| Complex32::new(re as f32, im as f32)).collect();
        if entry.values.len() as u64 == matrix.count() { Ok(()) } else { Err(damaged()) }
    }

    /// Reads one struct's fields from `at`, and gives where they end.
    fn read_fields(
        &mut self,
        names: &[String],
        mut at: u64,
        entry: &mut Entry,
        context: &mut Context,
    ) -> Result<u64, FormatError> {
        for name in names {
            let field = self.elements.matrix(at)?;
            let mut scalar = || -> Result<Option<f64>, FormatError> {
                if field.class != Class::Numeric || field.count() != 1 {
                    return Ok(None);
                }
                Ok(self.elements.numbers(field.contents, 1)?.0.first().copied())
            };
            match name.to_ascii_lowercase().as_str() {
                "csi" => self.read_values(&field, entry, context)?,
                "id" if field.class == Class::Text => {
                    FormatError::check_limit("the length of an id", field.count(), MAX_ID_BYTES as u64)?;
                    let points = self.elements.characters(field.contents, field.count())?;
                    entry.id = points.into_iter().filter_map(char::from_u32).collect();
                }
                "id" => entry.id = scalar()?.map(|number| number.to_string()).unwrap_or_default(),
                "time" => entry.time = scalar()?,
                "timestamp_low" | "timestamp" => entry.clock_us = scalar()?.map(|counter| counter as u64 as u32),
                "rate" => entry.intel_rate = scalar()?.map(|flags| flags as u64 as u16),
                "bfee_count" => entry.from_intel = true,
                "num_tones" => entry.from_atheros = true,
                _ => {}
            }
            at = field.end;
        }
        Ok(at)
    }

    fn read_entry(&mut self, context: &mut Context) -> Result<Entry, FormatError> {
        let mut entry = Entry::default();
        if self.list.class == Class::Struct {
            self.next_at = self.read_fields(&self.list.fields.clone(), self.next_at, &mut entry, context)?;
            return Ok(entry);
        }
        let cell = self.elements.matrix(self.next_at)?;
        if cell.class == Class::Struct && cell.count() == 1 {
            self.read_fields(&cell.fields, cell.contents, &mut entry, context)?;
        } else {
            self.read_values(&cell, &mut entry, context)?;
        }
        self.next_at = cell.end;
        Ok(entry)
    }
}

/// The longest axis is the subcarriers. The Intel tool, with its 30, puts streams before antennas.
fn usual_axes(shape: &[u64]) -> Option<Axes> {
    let longest = (0..shape.len()).max_by_key(|&place| shape[place])?;
    let mut antennas =
        if shape[..].ends_with(&[30]) && shape.len() == 3 { [Axis::Tx, Axis::Rx] } else { [Axis::Rx, Axis::Tx] }
            .into_iter();
    let axis = |place: usize| {
        if place == longest { Some(Axis::Subcarrier) } else { antennas.next().filter(|_| shape[place] <= 16) }
    };
    (0..shape.len()).map(axis).collect::<Option<_>>().map(Axes)
}

impl Reader for CellReader {
    fn next_frame(&mut self, context: &mut Context) -> Result<Option<Frame>, FormatError> {
        while self.taken < self.list.count() && self.next_at < self.list.end {
            if self.list.class == Class::Struct && self.list.fields.is_empty() {
                break;
            }
            let entry = match self.read_entry(context) {
                Ok(entry) => entry,
                Err(FormatError::Damaged(_)) => {
                    context.report.skip_many(CUT_OFF, self.list.count() - self.taken);
                    break;
                }
                Err(error) => return Err(error),
            };
            self.taken += 1;
            let shape = &entry.shape;
            let axes = context.options.axes.clone().or_else(|| usual_axes(shape));
            let Some(axes) = axes.filter(|_| !entry.values.is_empty()) else {
                context.report.skip("element that is not one frame of CSI");
                continue;
            };
            axes.check(shape, true)?;
            if axes.position(Axis::Frame).is_some() {
                return Err(FormatError::BadOption("each cell is one frame; give its axes without frame".into()));
            }
            let [count, rx, tx] = [Axis::Subcarrier, Axis::Rx, Axis::Tx].map(|axis| axes.length(axis, shape) as usize);
            let layout = match (count, entry.intel_rate) {
                (30, Some(rate)) if entry.from_intel => {
                    context.layout(intel::subcarriers(rate), Some(SPACING_HZ), rx, tx)?
                }
                (56 | 114, _) if entry.from_atheros => {
                    let plan = if count == 56 { TonePlan::HT20 } else { TonePlan::HT40 };
                    context.layout(&plan.filled().collect::<Vec<_>>(), Some(SPACING_HZ), rx, tx)?
                }
                _ => {
                    context.report.note(NO_INDICES);
                    context.layout(Layout::centred(count, None, rx, tx)?.subcarriers(), None, rx, tx)?
                }
            };
            let step = |axis| axes.position(axis).map_or(0, |place| shape[..place].iter().product::<u64>() as usize);
            let steps = [Axis::Subcarrier, Axis::Rx, Axis::Tx].map(step);
            let stored =
                |place: usize| place % count * steps[0] + place / count % rx * steps[1] + place / count / rx * steps[2];
            let values = (0..entry.values.len()).map(|place| entry.values[stored(place)]).collect();
            // Only these two tools are known to count microseconds.
            let time_s = match (entry.clock_us.filter(|_| entry.from_intel || entry.from_atheros), entry.time) {
                (Some(counter_us), _) => self.clock.seconds(counter_us),
                (None, Some(time)) => stated_time_s(time, &mut context.report),
                (None, None) => {
                    context.report.note_assumed_rate();
                    (self.taken - 1) as f64 / ASSUMED_FRAME_RATE_HZ
                }
            };
            return Ok(Some(Frame::new(time_s, context.text_id(&entry.id), layout, values)));
        }
        Ok(None)
    }
}
