//! The times as an SVG plot, with both axes logarithmic.

use std::ops::RangeInclusive;
use std::time::Duration;

use quick_xml::escape::escape;

use super::{Row, table};

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 460.0;
/// The plot's edges within the picture: left and right, and bottom and top.
const ACROSS: [f64; 2] = [70.0, 630.0];
const UP: [f64; 2] = [400.0, 64.0];

/// A time below the clock's resolution is drawn as this many nanoseconds.
const SHORTEST: f64 = 100.0;

type Series = (&'static str, &'static str, fn(&Row) -> Option<Duration>);

const SERIES: [Series; 3] = [
    ("kernel", "#0072b2", |row| Some(row.kernel)),
    ("with copies", "#009e73", |row| Some(row.with_copies)),
    ("reference", "#d55e00", |row| row.reference),
];

/// An axis that spans whole powers of ten.
struct Axis {
    exponents: RangeInclusive<i32>,
    ends: [f64; 2],
}

impl Axis {
    fn around(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Self {
        let low = values.clone().fold(f64::MAX, f64::min).log10().floor() as i32;
        let high = values.fold(1.0, f64::max).log10().ceil() as i32;
        Self { exponents: low..=high.max(low + 1), ends }
    }

    fn at(&self, value: f64) -> f64 {
        let (low, high) = (f64::from(*self.exponents.start()), f64::from(*self.exponents.end()));
        self.ends[0] + (self.ends[1] - self.ends[0]) * (value.log10() - low) / (high - low)
    }

    /// Each power of ten, and where it is.
    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        self.exponents.clone().map(|exponent| 10f64.powi(exponent)).map(|it| (it, self.at(it)))
    }
}

fn size(row: &Row) -> f64 {
    row.rung.sizes.iter().map(|(_, size)| size.to_f64()).product::<f64>().clamp(1.0, 1e30)
}

fn nanoseconds(time: Duration) -> f64 {
    (time.as_nanos() as f64).max(SHORTEST)
}

/// There must be a row.
pub(super) fn svg(title: &str, rows: &[Row]) -> String {
    let across = Axis::around(rows.iter().map(size), ACROSS);
    let times = SERIES.iter().flat_map(|(_, _, time)| rows.iter().filter_map(time));
    let up = Axis::around(times.map(nanoseconds), UP);
    let names: Vec<&str> = rows[0].rung.sizes.iter().map(|(name, _)| name.as_str()).collect();
    let mut parts = vec![
        format!(r#"<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>"#),
        text(ACROSS[0], 24.0, r#"font-weight="bold""#, title),
        text(ACROSS[0], 44.0, "", &table::conclusion(rows)),
        text(ACROSS[0].midpoint(ACROSS[1]), HEIGHT - 16.0, CENTRED, &names.join(" × ")),
    ];
    if let Some(last) = rows[..table::crossover(rows)].last() {
        let (width, height) = (across.at(size(last)) - ACROSS[0], UP[0] - UP[1]);
        let (x, y) = (ACROSS[0], UP[1]);
        parts.push(format!(
            r##"<rect x="{x}" y="{y}" width="{width:.1}" height="{height}" fill="#fdf0e6"/>"##
        ));
    }
    parts.extend(grid(&across, &up));
    for (index, (name, colour, time)) in SERIES.into_iter().enumerate() {
        let point = |row| Some((across.at(size(row)), up.at(nanoseconds(time(row)?))));
        let points: Vec<_> = rows.iter().filter_map(point).collect();
        if !points.is_empty() {
            let y = UP[1] + 12.0 + 20.0 * index as f64;
            parts.push(curve(&points, colour));
            parts.push(text(ACROSS[1] + 16.0, y, &format!(r#"fill="{colour}""#), name));
        }
    }
    let open = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}""#);
    format!("{open} font-family=\"sans-serif\" font-size=\"13\">\n{}\n</svg>\n", parts.join("\n"))
}

const CENTRED: &str = r#"text-anchor="middle""#;

fn grid(across: &Axis, up: &Axis) -> Vec<String> {
    let rule = |path: String| format!(r##"<path d="{path}" stroke="#ddd"/>"##);
    let columns = across.ticks().flat_map(|(size, x)| {
        let label = if size < 1e5 { size.to_string() } else { format!("{size:e}") };
        [rule(format!("M{x:.1} {}V{}", UP[0], UP[1])), text(x, UP[0] + 18.0, CENTRED, &label)]
    });
    let rows = up.ticks().flat_map(|(time, y)| {
        let label = format!("{:?}", Duration::from_nanos(time as u64));
        let label = text(ACROSS[0] - 8.0, y + 4.0, r#"text-anchor="end""#, &label);
        [rule(format!("M{} {y:.1}H{}", ACROSS[0], ACROSS[1])), label]
    });
    columns.chain(rows).collect()
}

fn curve(points: &[(f64, f64)], colour: &str) -> String {
    let line: Vec<_> = points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
    let dot =
        |(x, y): &(f64, f64)| format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{colour}"/>"#);
    let (line, dots) = (line.join(" "), points.iter().map(dot).collect::<String>());
    format!(r#"<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>{dots}"#)
}

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    // XML has no way to write most control characters.
    let words = escape(words.replace(char::is_control, " "));
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{words}</text>"#)
}

#[cfg(test)]
mod tests {
    use quick_xml::events::Event;

    use super::*;

    #[test]
    fn the_plot_is_xml_with_a_dot_for_each_time() {
        for references in [&[0][..], &[1, 10, 3000]] {
            let svg = svg("a<b>&\u{1}.toml", &table::tests::rows(references));
            let mut reader = quick_xml::Reader::from_str(&svg);
            while reader.read_event().unwrap() != Event::Eof {}
            assert!(svg.contains("a&lt;b&gt;&amp; .toml") && !svg.contains("NaN"));
            assert_eq!(svg.matches("<circle").count(), 3 * references.len());
        }
    }
}
