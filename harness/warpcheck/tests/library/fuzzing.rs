//! Campaigns, driven here by a plain loop in libFuzzer's place.

use std::collections::HashSet;

use warpcheck::fuzz::{Campaign, Execution};
use warpcheck::{Case, Check, Domain, Element, Initial, Kind, Report, Role, Scalar};

use crate::{check, passes, says};

pub fn locked(case: &mut Case) {
    let n = case.size("n", 1..=1000);
    let (x, y) = (case.input("x", n, 0..=u32::MAX), case.scratch::<u32>("y", 1));
    case.launch("locked", 1, 1, (&x, n as i32, &y));
}

fn search(mut campaign: Campaign, runs: u32) -> Option<Report> {
    let (mut corpus, mut seen) = (vec![Vec::new()], HashSet::new());
    for seed in 0..runs {
        let input = campaign.mutate(&corpus[seed as usize % corpus.len()], seed);
        let mut is_new = false;
        match campaign.execute(&input, &mut |feature| is_new |= seen.insert(feature)) {
            Execution::Failed => return campaign.report(),
            _ => corpus.extend(is_new.then_some(input)),
        }
    }
    None
}

#[test]
fn a_campaign_passes_three_constants_that_chance_does_not() {
    passes(check(locked).runs(2000));
    let report = search(Campaign::new(check(locked)).unwrap(), 2000).expect("a find");
    assert_eq!(report.findings[0].kind, Kind::OutOfBounds);
    says(&report, "x = [0, 464367618, 0, 4276994270, 2343432205, 0]");
}

fn lock(kernel: &'static str, scalar: Scalar, low: f64, high: f64) -> Check {
    let domain = Domain::new(scalar, Some((low.into(), high.into())), &[]).unwrap();
    let case = move |case: &mut Case| {
        let (n, element) = (case.size("n", 16..=64) as u64, Element::Scalar(scalar));
        let x = case.declare("x", element, n, Role::In, Initial::Drawn(&domain));
        let y = case.declare("y", element, 16, Role::Scratch, Initial::Uninitialized);
        case.launch(kernel, 1, 16, (x, n as i32, y));
    };
    Check::new(kernel, warpcheck::source!("locks.cu"), case).without_saving()
}

#[test]
fn a_campaign_solves_comparisons_of_computed_values() {
    let words = ["called", "voted", "masked", "multiplied", "divided", "staged", "counted"];
    let words = words.map(|kernel| lock(kernel, Scalar::U32, 0.0, u32::MAX.into()));
    let bytes = ["assembled", "spelled"].map(|kernel| lock(kernel, Scalar::U8, 0.0, 255.0));
    let floats = [("exact", Scalar::F32), ("narrow", Scalar::F32), ("halves", Scalar::F16)];
    let floats = floats.map(|(kernel, scalar)| lock(kernel, scalar, -1000.0, 1000.0));
    for check in words.into_iter().chain(bytes).chain(floats) {
        let name = check.name().to_owned();
        let report = search(Campaign::new(check).unwrap(), 10_000);
        assert_eq!(report.map(|it| it.findings[0].kind), Some(Kind::OutOfBounds), "{name}");
    }
}

#[test]
fn a_campaign_stays_within_the_ranges() {
    let narrowed = |case: &mut Case| {
        let (x, y) = (case.input("x", 6, 0..=0xfeed_c0ddu32), case.scratch::<u32>("y", 1));
        case.launch("locked", 1, 1, (&x, 6, &y));
    };
    assert!(search(Campaign::new(check(narrowed)).unwrap(), 2000).is_none());
}
