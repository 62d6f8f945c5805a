//! Puts a difference between two buffers into words.

use warpcheck_core::{Finding, Kind, Scalar};
use warpcheck_data::{Deviation, Difference, Number, Tolerance, Wanted};

/// A buffer, and what it is compared with.
pub(super) struct Comparison<'a> {
    name: &'a str,
    /// What two runs differ in, or `None` if the other side is the reference.
    between: Option<&'static str>,
}

impl<'a> Comparison<'a> {
    pub fn reference(name: &'a str) -> Self {
        Self { name, between: None }
    }

    pub fn runs(name: &'a str, between: &'static str) -> Self {
        Self { name, between: Some(between) }
    }

    /// The finding, if `got` is not as wanted. `block` is how many threads wrote it side by side.
    pub fn check(
        &self,
        scalar: Scalar,
        got: &[u8],
        wanted: &Wanted,
        block: Option<usize>,
    ) -> Option<Finding> {
        let difference = wanted.difference(scalar, got)?;
        let Difference { count, first, last, worst } = difference;
        let len = got.len() / scalar.size();
        let mut finding = self.finding(count, len, place(&difference, len, block));
        let mut shown = Vec::new();
        for (rank, deviation) in [("first", first), ("worst", worst), ("last", last)] {
            if !shown.contains(&deviation.index) {
                shown.push(deviation.index);
                finding =
                    finding.note(format!("{rank}: {}", self.describe(scalar, deviation, wanted)));
            }
        }
        Some(match wanted {
            Wanted::Elements(_, tolerance) if scalar.is_float() => {
                finding.note(format!("tolerance: {tolerance}"))
            }
            _ => finding,
        })
    }

    pub fn finding(&self, count: usize, len: usize, place: &str) -> Finding {
        let name = self.name;
        let finding = match self.between {
            None => Finding::new(Kind::Mismatch, format!("`{name}` differs from the reference")),
            Some(what) => Finding::new(Kind::Nondeterminism, format!("`{name}` depends on {what}")),
        };
        finding.about(name).note(match (count, len) {
            (_, 1) => "its one element differs".to_owned(),
            (1, _) => format!("1 of {len} elements differs{place}"),
            _ => format!("{count} of {len} elements differ{place}"),
        })
    }

    fn describe(&self, scalar: Scalar, deviation: Deviation, wanted: &Wanted) -> String {
        let Deviation { index, got, want, error, allowed } = deviation;
        let got = got.shortened(scalar);
        let want = match wanted {
            Wanted::Elements(..) => want.shortened(scalar),
            Wanted::Bounded(_) => want,
        };
        let values = match self.between {
            None => format!("{}[{index}]: got {got}, wanted {want}", self.name),
            Some(_) => format!("{}[{index}]: {got} in one run, {want} in another", self.name),
        };
        match (got, wanted) {
            _ if !error.is_finite() => values,
            (Number::Int(_), Wanted::Elements(..)) => values,
            (_, Wanted::Elements(_, Tolerance::Ulps(_))) => {
                format!("{values} (error {error} ulps, allowed {allowed})")
            }
            _ => format!("{values} (error {error:.2e}, allowed {allowed:.2e})"),
        }
    }
}

/// Where the wrong elements lie, if that is a clue.
fn place(difference: &Difference, len: usize, block: Option<usize>) -> &'static str {
    let (first, last) = (difference.first.index, difference.last.index);
    let block = block.filter(|block| (2..len).contains(block));
    match block {
        _ if difference.count == len => "",
        Some(block) if first >= len - len % block => ", all in the last partial block",
        Some(block) if last < block => ", all in the first block",
        Some(block) if first >= block && difference.count == len - block => {
            ", all those after the first block"
        }
        _ if difference.count > 1 && last - first + 1 == difference.count => {
            ", all next to each other"
        }
        _ => "",
    }
}
