//! Charts as SVG text, the same for the page and the command line.

use plotters::prelude::*;

// The page's style sheet knows these two by value, and replaces them to follow its theme.
const AXIS: RGBColor = RGBColor(0x33, 0x33, 0x33);
const GRID: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);
const LINE: RGBColor = RGBColor(0x1f, 0x8f, 0xb5);
const FONT: (&str, u32) = ("sans-serif", 14);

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
        let mut svg = String::new();
        self.draw(&mut svg).expect("drawing into a string cannot fail");
        svg
    }

    fn draw(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let points = || self.points.iter().copied().filter(|(x, y)| x.is_finite() && y.is_finite());
        let (x_end, y_end) = points().fold(self.reach, |end, (x, y)| (end.0.max(x), end.1.max(y)));
        let area = SVGBackend::with_string(svg, self.size).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin_top(8).margin_right(12).x_label_area_size(36).y_label_area_size(50);
        let mut chart = builder.build_cartesian_2d(0.0..x_end, 0.0..y_end)?;
        let tick = |value: &f64| format!("{}", (value * 1e6).round() / 1e6);
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(self.x_label).y_desc(self.y_label).x_labels(4).y_labels(4).max_light_lines(0);
        mesh.x_label_formatter(&tick).y_label_formatter(&tick);
        mesh.label_style(FONT).axis_style(AXIS).bold_line_style(GRID).draw()?;
        chart.draw_series(LineSeries::new(points(), LINE.stroke_width(2)))?;
        area.present()
    }
}
