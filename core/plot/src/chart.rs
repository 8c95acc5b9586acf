//! An experiment's charts: several series with their intervals, and a legend.

use std::ops::Range;

use plotters::prelude::*;
use tlpha_csi::protocol::lab::{Chart, Figures, Mark};

use crate::{
    axes::{Area, Drawn, FONT, LETTER_WIDTH, LINE_HEIGHT, Plot, draw_axes, legible, letters, svg, tick},
    series::{LEGEND_LEFT, Legend, Look, MOST_SHAPES},
};

const WIDTH: u32 = 460;
const PLOT_HEIGHT: u32 = 270;
const SHEET_COLUMNS: usize = 3;
const SHEET_HEADING_HEIGHT: u32 = 52;

/// One chart, and where its marks fell.
#[derive(Clone, PartialEq)]
pub struct Drawing {
    pub svg: String,
    pub size: (u32, u32),
    spots: Vec<Spot>,
}

/// A mark's place in the drawing, and its values in words.
#[derive(Clone, PartialEq)]
pub struct Spot {
    pub at: (i32, i32),
    pub text: String,
}

impl Drawing {
    pub fn new(chart: &Chart) -> Self {
        let (size, mut spots) = ((WIDTH, height(chart)), Vec::new());
        let svg = svg(size, |area| draw(area, chart).map(|drawn| spots = drawn));
        Self { svg, size, spots }
    }

    /// Series by series.
    pub fn spots(&self) -> &[Spot] {
        &self.spots
    }

    /// A position in [`Self::spots`].
    pub fn nearest(&self, (x, y): (i32, i32)) -> Option<usize> {
        let distance = |spot: &Spot| i64::from(spot.at.0 - x).pow(2) + i64::from(spot.at.1 - y).pow(2);
        (0..self.spots.len()).min_by_key(|&position| distance(&self.spots[position]))
    }
}

/// Every chart on white paper, under the experiment's title and caption.
pub fn sheet(Figures { outline, charts, finished_runs, .. }: &Figures) -> String {
    let columns = if charts.len() == 4 { 2 } else { charts.len().clamp(1, SHEET_COLUMNS) };
    let rows = charts.len().div_ceil(columns).max(1);
    let mut caption = outline.caption.clone();
    if *finished_runs < outline.runs {
        caption += &format!(" Only {finished_runs} of {} runs finished.", outline.runs);
    }
    let heading_width = LETTER_WIDTH * letters(&caption).max(2 * letters(&outline.title)) + 24;
    let row_height = charts.iter().map(height).max().unwrap_or(0) + LINE_HEIGHT;
    let size = (heading_width.max(WIDTH * columns as u32), SHEET_HEADING_HEIGHT + row_height * rows as u32);
    svg(size, |area| {
        area.fill(&WHITE)?;
        area.draw(&Text::new(legible(&outline.title), (12, 10), (FONT.0, 20)))?;
        area.draw(&Text::new(legible(&caption), (12, 32), FONT))?;
        let cells = area.margin(SHEET_HEADING_HEIGHT, 0, 0, 0).split_evenly((rows, columns));
        cells.iter().zip(charts).try_for_each(|(cell, chart)| draw(cell, chart).map(drop))
    })
}

fn legend(chart: &Chart) -> Legend<'_> {
    Legend::new(chart.series.iter().map(|series| series.name.as_str()), WIDTH)
}

fn height(chart: &Chart) -> u32 {
    LINE_HEIGHT + PLOT_HEIGHT + legend(chart).height()
}

/// Covers `values` with this share of their spread to spare at each end.
fn span(values: impl Iterator<Item = f64>, spare: f64) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |ends, value| (ends.0.min(value), ends.1.max(value)));
    if low > high {
        return 0.0..1.0;
    }
    let high = if high - low > 1e-9 * high.abs() { high } else { low + low.abs().max(1.0) };
    low - spare * (high - low)..high + spare * (high - low)
}

fn draw(area: &Area, chart: &Chart) -> Drawn<Vec<Spot>> {
    area.draw(&Text::new(legible(&chart.title), (LEGEND_LEFT as i32, 4), FONT.into_font().style(FontStyle::Bold)))?;
    let (plot_area, legend_area) = area.margin(LINE_HEIGHT, 0, 0, 0).split_vertically(PLOT_HEIGHT);
    let marks = || chart.series.iter().flat_map(|series| &series.marks);
    let (x_range, x_ticks) = match chart.steps.len() {
        0 => (span(marks().map(|mark| mark.x), 0.03), 8),
        steps => (-0.5..steps as f64 - 0.5, steps + 1),
    };
    let y_range = span(marks().flat_map(|mark| [mark.low, mark.high]).chain(chart.y_reach), 0.02);
    let x_text = |x: &f64| match chart.steps.get(x.round() as usize) {
        _ if chart.steps.is_empty() => tick(x),
        Some(name) if (x - x.round()).abs() < 1e-6 => legible(name),
        _ => String::new(),
    };
    let x_label = legible(&chart.x_label);
    let mut plot = draw_axes(&plot_area, [(&x_label, x_range, x_ticks), (&chart.y_label, y_range, 7)], &x_text)?;

    let mut spots = Vec::new();
    for (position, series) in chart.series.iter().enumerate() {
        // Series stand side by side within a named step, so that none hides another.
        let shift = if chart.steps.is_empty() {
            0.0
        } else {
            0.3 * ((position as f64 + 0.5) / chart.series.len() as f64 - 0.5)
        };
        let shifted: Vec<Mark> = series.marks.iter().map(|&mark| Mark { x: mark.x + shift, ..mark }).collect();
        draw_marks(area, &mut plot, &shifted, Look(position), chart.joined)?;
        for (mark, drawn) in series.marks.iter().zip(&shifted) {
            let text = describe(chart, &series.name, &x_text(&mark.x), mark);
            spots.push(Spot { at: plot.backend_coord(&(drawn.x, drawn.y)), text });
        }
    }
    legend(chart).draw(&legend_area)?;
    Ok(spots)
}

/// A long line has a band in place of whiskers.
fn draw_marks(area: &Area, plot: &mut Plot, marks: &[Mark], look: Look, joined: bool) -> Drawn<()> {
    let (points, colour): (Vec<_>, _) = (marks.iter().map(|mark| (mark.x, mark.y)).collect(), look.colour());
    if joined && marks.len() > MOST_SHAPES {
        let lower = marks.iter().rev().map(|mark| (mark.x, mark.low));
        let band: Vec<_> = marks.iter().map(|mark| (mark.x, mark.high)).chain(lower).collect();
        plot.draw_series([Polygon::new(band, colour.mix(0.15))])?;
    } else {
        let spread = marks.iter().filter(|mark| mark.low < mark.high);
        plot.draw_series(spread.map(|mark| PathElement::new([(mark.x, mark.low), (mark.x, mark.high)], colour)))?;
    }
    if joined {
        look.draw_line(plot, &points)?;
    }
    look.draw_shapes(area, plot, &points, joined)
}

fn describe(chart: &Chart, series: &str, x: &str, &Mark { y, low, high, .. }: &Mark) -> String {
    let series = if series.is_empty() { String::new() } else { format!("{series} · ") };
    let interval = if low < high { format!(" ({low:.2} to {high:.2})") } else { String::new() };
    format!("{series}{}: {x} · {}: {y:.2}{interval}", chart.x_label, chart.y_label)
}

#[cfg(test)]
mod tests {
    use tlpha_csi::protocol::lab::Series;

    use super::*;

    #[test]
    fn names_stay_text_and_each_mark_can_be_found() {
        let marks = [(1.0, 20.0), (2.0, 80.0)].map(|(x, y)| Mark { x, y, low: y - 5.0, high: y + 5.0 }).into();
        let series = vec![Series { name: "<script>\0".into(), marks }];
        let drawing = Drawing::new(&Chart { series, joined: true, ..Chart::default() });
        assert!(drawing.svg.contains("&lt;script&gt;\u{fffd}") && !drawing.svg.contains("<script"));
        assert!(drawing.spots[drawing.nearest((WIDTH as i32, 0)).unwrap()].text.ends_with("80.00 (75.00 to 85.00)"));
        assert!(Drawing::new(&Chart::default()).nearest((0, 0)).is_none());
    }

    #[test]
    fn series_differ_in_more_than_colour() {
        let marks = vec![Mark::default(), Mark { x: 1.0, ..Mark::default() }];
        // Every series lies on the same two points, so each one adds its own look and nothing else.
        let lines = |count| {
            let series = vec![Series { name: String::new(), marks: marks.clone() }; count];
            let svg = Drawing::new(&Chart { series, joined: true, ..Chart::default() }).svg;
            let without_colour = |line: &str| line.split(' ').filter(|word| !word.contains('#')).collect::<String>();
            svg.lines().map(without_colour).collect::<Vec<_>>()
        };
        let shapes = (1..=8).map(|count| lines(count).into_iter().nth_back(1).unwrap());
        assert_eq!(shapes.collect::<std::collections::BTreeSet<_>>().len(), 8);
    }
}
