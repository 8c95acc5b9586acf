//! Charts as SVG text, the same for the page and the command line.
//!
//! Nothing here asks plotters for the size of a text. In a page it would measure with a styled element, which the
//! content security policy forbids.

mod axes;
mod chart;

pub use chart::{Drawing, Spot, sheet};
use plotters::prelude::*;

use crate::axes::{Drawn, PALETTE, draw_axes, svg, tick};

/// One line, with axes from zero.
pub struct Curve<'a> {
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub points: &'a [(f64, f64)],
    /// The axes reach at least this far.
    pub reach: (f64, f64),
    pub size: (u32, u32),
}

impl Curve<'_> {
    pub fn svg(&self) -> String {
        svg(self.size, |area| -> Drawn<()> {
            let points = || self.points.iter().copied().filter(|(x, y)| x.is_finite() && y.is_finite());
            let (x_end, y_end) = points().fold(self.reach, |end, (x, y)| (end.0.max(x), end.1.max(y)));
            let mut plot = draw_axes(area, [(self.x_label, 0.0..x_end, 4), (self.y_label, 0.0..y_end, 4)], &tick)?;
            plot.draw_series(LineSeries::new(points(), PALETTE[0].stroke_width(2))).map(drop)
        })
    }
}
