//! How series are told apart: each has a shape as well as a colour, and a legend shows both.

use plotters::prelude::*;

use crate::axes::{Area, Drawn, FONT, LETTER_WIDTH, LINE_HEIGHT, Plot, legible, letters};

/// Middle tones, which show on white and on the dark theme alike.
const PALETTE: [RGBColor; 8] = [
    RGBColor(0x1f, 0x8f, 0xb5),
    RGBColor(0xe0, 0x7b, 0x1a),
    RGBColor(0x2f, 0xa3, 0x6b),
    RGBColor(0xd9, 0x48, 0x5f),
    RGBColor(0x91, 0x6f, 0xd6),
    RGBColor(0xa8, 0x93, 0x1c),
    RGBColor(0xd6, 0x6b, 0xbd),
    RGBColor(0x80, 0x8a, 0x94),
];
/// The corners of each colour's shape, in pixels. Without any it is a circle.
const SHAPES: [&[(i32, i32)]; PALETTE.len()] = [
    &[],
    &[(0, -6), (5, 4), (-5, 4)],
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    &[(0, 6), (5, -4), (-5, -4)],
    &[(-5, -5), (5, -5), (-5, 5), (5, 5)],
    &[(6, 0), (-4, 5), (-4, -5)],
    &[(-5, -5), (-5, 5), (5, -5), (5, 5)],
];
/// A line with more points than this has its shape on only some of them.
pub const MOST_SHAPES: usize = 12;
const SHAPES_ON_A_LONG_LINE: usize = 5;
pub const LEGEND_LEFT: u32 = 50;
const SWATCH_WIDTH: u32 = 30;

/// The look of the series at this position. Once the shapes are used up, lines are dashed.
#[derive(Clone, Copy)]
pub struct Look(pub usize);

impl Look {
    pub fn colour(self) -> RGBColor {
        PALETTE[self.0 % PALETTE.len()]
    }

    fn is_dashed(self) -> bool {
        self.0 >= PALETTE.len()
    }

    pub fn draw_line(self, plot: &mut Plot, points: &[(f64, f64)]) -> Drawn<()> {
        let (points, style) = (points.iter().copied(), self.colour().stroke_width(2));
        match self.is_dashed() {
            false => plot.draw_series(LineSeries::new(points, style)).map(drop),
            true => plot.draw_series(DashedLineSeries::new(points, 6, 4, style)).map(drop),
        }
    }

    /// `area` is any that holds the plot.
    pub fn draw_shapes(self, area: &Area, plot: &Plot, points: &[(f64, f64)], joined: bool) -> Drawn<()> {
        let step = if joined && points.len() > MOST_SHAPES { points.len() / SHAPES_ON_A_LONG_LINE } else { 1 };
        let (left, top) = area.get_base_pixel();
        // Each series starts further along, so that lines that coincide still show their shapes.
        let chosen = points.iter().skip(self.0 * step.div_ceil(4) % step).step_by(step);
        chosen.map(|point| plot.backend_coord(point)).try_for_each(|(x, y)| self.draw_shape(area, (x - left, y - top)))
    }

    fn draw_shape(self, area: &Area, (x, y): (i32, i32)) -> Drawn<()> {
        let style = self.colour().filled();
        match SHAPES[self.0 % SHAPES.len()] {
            [] => area.draw(&Circle::new((x, y), 4, style)),
            corners => {
                area.draw(&Polygon::new(corners.iter().map(|it| (x + it.0, y + it.1)).collect::<Vec<_>>(), style))
            }
        }
    }
}

/// The series' names, in as many columns as fit.
pub struct Legend<'a> {
    names: Vec<&'a str>,
    columns: u32,
    entry_width: u32,
}

impl<'a> Legend<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>, width: u32) -> Self {
        let names: Vec<&str> = names.into_iter().collect();
        let entry_width = SWATCH_WIDTH + LETTER_WIDTH * (names.iter().map(|name| letters(name)).max().unwrap_or(0) + 2);
        Self { names, columns: (width.saturating_sub(LEGEND_LEFT) / entry_width).max(1), entry_width }
    }

    pub fn height(&self) -> u32 {
        LINE_HEIGHT * (self.names.len() as u32).div_ceil(self.columns) + 6
    }

    pub fn draw(&self, area: &Area) -> Drawn<()> {
        for (position, name) in (0..).zip(&self.names).filter(|(_, name)| !name.is_empty()) {
            let look = Look(position as usize);
            let x = (LEGEND_LEFT + position % self.columns * self.entry_width) as i32;
            let y = (8 + position / self.columns * LINE_HEIGHT) as i32;
            for (from, to) in if look.is_dashed() { &[(0, 4), (20, 24)][..] } else { &[(0, 24)] } {
                area.draw(&PathElement::new([(x + from, y + 4), (x + to, y + 4)], look.colour().stroke_width(2)))?;
            }
            look.draw_shape(area, (x + 12, y + 4))?;
            area.draw(&Text::new(legible(name), (x + SWATCH_WIDTH as i32, y), FONT))?;
        }
        Ok(())
    }
}
