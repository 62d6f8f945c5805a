//! The times as text and as JSON, and what they come to.

use std::time::Duration;

use serde_json::{Map, Value, json};
use warpcheck::Number;

use super::Row;

/// As in `rows=4, cols=8`.
pub(super) fn assignments(values: &[(String, Number)]) -> String {
    values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

pub(super) fn text(title: &str, rows: &[Row]) -> String {
    let time = |time: Duration| format!("{time:.1?}");
    let cells = |row: &Row| {
        let ratio = row.reference.map(|it| format!("{:.2}", it.div_duration_f64(row.with_copies)));
        let [reference, ratio] =
            [row.reference.map(time), ratio].map(|it| it.unwrap_or("-".into()));
        let [size, others] = [&row.rung.sizes, &row.rung.fixed].map(|values| assignments(values));
        [size, time(row.kernel), time(row.with_copies), reference, ratio, others]
    };
    let heading = ["size", "kernel", "with copies", "reference", "speed-up", ""].map(String::from);
    let table: Vec<_> = std::iter::once(heading).chain(rows.iter().map(cells)).collect();
    let width = table.iter().map(|[size, ..]| size.len()).max().unwrap_or_default();
    let lines = table.iter().map(|[size, kernel, copies, reference, ratio, others]| {
        let line =
            format!("{size:width$} {kernel:>10} {copies:>12} {reference:>10} {ratio:>9}  {others}");
        format!("{}\n", line.trim_end())
    });
    format!("{title}\n\n{}\n{}", lines.collect::<String>(), conclusion(rows))
}

pub(super) fn json(rows: &[Row]) -> String {
    let line = |row: &Row| {
        let value = |(name, number): &(String, Number)| match *number {
            Number::Int(integer) => (name.clone(), json!(integer)),
            Number::Float(float) => (name.clone(), json!(float)),
        };
        let input: Map<String, Value> =
            row.rung.sizes.iter().chain(&row.rung.fixed).map(value).collect();
        let line = json!({
            "input": input,
            "bytes": row.bytes,
            "kernel": row.kernel.as_secs_f64(),
            "with_copies": row.with_copies.as_secs_f64(),
            "reference": row.reference.map(|time| time.as_secs_f64()),
        });
        line.to_string()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The position of the first row from which the GPU, with its copies, always wins.
pub(super) fn crossover(rows: &[Row]) -> usize {
    let cpu_wins = |row: &Row| row.reference.is_some_and(|time| time <= row.with_copies);
    rows.iter().rposition(cpu_wins).map_or(0, |last| last + 1)
}

pub(super) fn conclusion(rows: &[Row]) -> String {
    let size = |row: &Row| assignments(&row.rung.sizes);
    match rows.split_at(crossover(rows)) {
        _ if rows.iter().all(|row| row.reference.is_none()) => {
            "There is no reference to compare with.".into()
        }
        ([.., last], [first, ..]) => {
            format!(
                "The CPU wins at {}; with its copies, the GPU wins from {}.",
                size(last),
                size(first)
            )
        }
        ([], _) => "Even with its copies, the GPU wins at every size timed.".into(),
        (_, []) => "The CPU still wins at the largest size timed.".into(),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use warpcheck::manifest::Rung;

    use super::*;

    /// Rows for sizes 1, 10 and so on, at which the GPU takes 20 µs and the reference these many.
    pub fn rows(references: &[u64]) -> Vec<Row> {
        let row = |(exponent, &reference): (u32, &u64)| Row {
            rung: Rung {
                sizes: vec![("n".into(), Number::Int(10i128.pow(exponent)))],
                fixed: Vec::new(),
            },
            bytes: 0,
            kernel: Duration::from_micros(5),
            with_copies: Duration::from_micros(20),
            reference: Some(Duration::from_micros(reference)),
        };
        (0..).zip(references).map(row).collect()
    }

    #[test]
    fn the_gpu_wins_only_from_where_it_keeps_winning() {
        let conclusion = |references: &[u64]| conclusion(&rows(references));
        let crossing = "The CPU wins at n=100; with its copies, the GPU wins from n=1000.";
        assert_eq!(conclusion(&[1, 30, 10, 100]), crossing);
        assert!(conclusion(&[30, 40]).contains("the GPU wins at every size"));
        assert!(conclusion(&[30, 10]).starts_with("The CPU still wins"));
    }
}
