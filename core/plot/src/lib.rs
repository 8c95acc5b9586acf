//! Charts as SVG text, the same for the page and the command line.
//!
//! Nothing here asks plotters for the size of a text. In a page it would measure with a styled element, which the
//! content security policy forbids.

mod axes;
mod chart;
mod series;

pub use chart::{Drawing, Spot, sheet};

use crate::{
    axes::{Drawn, draw_axes, svg, tick},
    series::{Legend, Look},
};

/// Plain lines.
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
        self.svg_of("line")
    }

    /// If there are several lines, a legend numbers them under this word.
    pub fn svg_of(&self, word: &str) -> String {
        let finite = |&(x, y): &(f64, f64)| x.is_finite() && y.is_finite();
        let span = |pick: fn((f64, f64)) -> f64| {
            let values = self.lines.iter().flatten().chain(self.reach).copied().filter(finite).map(pick);
            let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(0.0));
            if high - low > 1e-3 { low..high } else { low - 0.5..high + 0.5 }
        };
        let axes = [(self.x_label, span(|point| point.0), 5), (self.y_label, span(|point| point.1), 5)];
        let several = self.lines.len() > 1;
        let names: Vec<_> = (1..=self.lines.len()).filter(|_| several).map(|it| format!("{word} {it}")).collect();
        let legend = Legend::new(names.iter().map(String::as_str), self.size.0);
        svg((self.size.0, self.size.1 + legend.height()), |area| -> Drawn<()> {
            let (plot_area, legend_area) = area.split_vertically(self.size.1);
            let mut plot = draw_axes(&plot_area, axes, &tick)?;
            for (position, line) in self.lines.iter().enumerate() {
                let points: Vec<_> = line.iter().copied().filter(finite).collect();
                Look(position).draw_line(&mut plot, &points)?;
                if several {
                    Look(position).draw_shapes(area, &plot, &points, true)?;
                }
            }
            legend.draw(&legend_area)
        })
    }
}
