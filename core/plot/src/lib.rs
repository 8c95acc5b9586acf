//! Charts as SVG text, the same for the page and the command line.
//!
//! Nothing here asks plotters for the size of a text. In a page it would measure with a styled element, which the
//! content security policy forbids.

mod axes;
mod chart;

pub use chart::{Drawing, Spot, sheet};
use plotters::prelude::*;

use crate::axes::{Drawn, PALETTE, draw_axes, svg, tick};

/// Plain lines, coloured in their order.
pub struct Curves<'a> {
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub lines: &'a [Vec<(f64, f64)>],
    /// The axes take these points in too.
    pub reach: &'a [(f64, f64)],
    pub size: (u32, u32),
}

impl Curves<'_> {
    pub fn svg(&self) -> String {
        let finite = |&(x, y): &(f64, f64)| x.is_finite() && y.is_finite();
        let span = |pick: fn((f64, f64)) -> f64| {
            let values = self.lines.iter().flatten().chain(self.reach).copied().filter(finite).map(pick);
            let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(0.0));
            if high - low > 1e-3 { low..high } else { low - 0.5..high + 0.5 }
        };
        let axes = [(self.x_label, span(|point| point.0), 5), (self.y_label, span(|point| point.1), 5)];
        svg(self.size, |area| -> Drawn<()> {
            let mut plot = draw_axes(area, axes, &tick)?;
            for (line, colour) in self.lines.iter().zip(PALETTE) {
                plot.draw_series(LineSeries::new(line.iter().copied().filter(finite), colour.stroke_width(2)))?;
            }
            Ok(())
        })
    }
}
