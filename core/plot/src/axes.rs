//! The look that all charts share.

use std::ops::Range;

use plotters::{
    coord::{Shift, types::RangedCoordf64},
    prelude::*,
};

// The page's style sheet knows these two by value, and replaces them to follow its theme.
const AXIS: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);
pub const FONT: (&str, u32) = ("sans-serif", 14);
pub const LINE_HEIGHT: u32 = 18;
/// A generous width of a letter, in place of measuring.
pub const LETTER_WIDTH: u32 = 7;

pub type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
pub type Area<'svg> = DrawingArea<SVGBackend<'svg>, Shift>;
pub type Plot<'area, 'svg> = ChartContext<'area, SVGBackend<'svg>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> Drawn<()>) -> String {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
    draw(&area).and_then(|()| area.present()).expect("drawing into a string cannot fail");
    drop(area);
    svg
}

/// plotters escapes markup, but XML has no way to write these.
pub fn legible(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

pub fn letters(text: &str) -> u32 {
    text.chars().count() as u32
}

pub fn tick(value: &f64) -> String {
    // Adding zero turns -0 into 0.
    format!("{}", (value * 1e6).round() / 1e6 + 0.0)
}

/// Each axis has a label, a range and a largest number of ticks.
pub fn draw_axes<'area, 'svg>(
    area: &'area Area<'svg>,
    [x, y]: [(&str, Range<f64>, usize); 2],
    x_tick: &dyn Fn(&f64) -> String,
) -> Drawn<Plot<'area, 'svg>> {
    let mut builder = ChartBuilder::on(area);
    builder.margin_top(8).margin_right(12).x_label_area_size(36).y_label_area_size(50);
    let mut plot = builder.build_cartesian_2d(x.1, y.1)?;
    let mut mesh = plot.configure_mesh();
    mesh.x_desc(x.0).y_desc(y.0).x_labels(x.2).y_labels(y.2).max_light_lines(0);
    mesh.x_label_formatter(x_tick).y_label_formatter(&tick);
    mesh.label_style(FONT).axis_style(AXIS).bold_line_style(GRID).draw()?;
    Ok(plot)
}
