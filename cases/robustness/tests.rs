//! Replays each corpus in `fuzz/corpus`, and gives the parsers seeded variations of theirs.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use warpcheck::fuzz::replay_corpus;
use warpcheck::{Check, Device, Style, Verdict};
use warpcheck_suite::{atomic_grid, laguerre, polygon_area, regret_k, robustness, tabu_alns};

type Parser = fn(&[u8]);
type Family = fn() -> Vec<Check>;

const PARSERS: [(&str, Parser); 5] = [
    ("ptx", robustness::ptx),
    ("engine", robustness::engine),
    ("manifest", robustness::manifest),
    ("expression", robustness::expression),
    ("saved", robustness::saved),
];

const FAMILIES: [(&str, Family); 5] = [
    ("atomic_grid", atomic_grid::checks),
    ("laguerre", laguerre::checks),
    ("polygon_area", polygon_area::checks),
    ("regret_k", regret_k::checks),
    ("tabu_alns", tabu_alns::checks),
];

fn main() -> ExitCode {
    let mut suite = warpcheck::suite!();
    for (name, parser) in PARSERS {
        suite
            .test(format!("corpus::{name}"), move || inputs(name).iter().for_each(|it| parser(it)));
        suite.test(format!("variations::{name}"), move || survives_variations(name, parser));
    }
    suite.test("variations::code", survives_variations_of_code);
    for (name, checks) in FAMILIES {
        suite.test(format!("corpus::{name}"), move || passes_corpus(name, checks()));
    }
    suite.run()
}

fn corpus(target: &str) -> PathBuf {
    warpcheck::source!("../../fuzz/corpus").join(target)
}

fn inputs(target: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(corpus(target)).expect("a corpus");
    let mut inputs: Vec<_> = entries.map(|it| fs::read(it.unwrap().path()).unwrap()).collect();
    inputs.sort();
    assert!(!inputs.is_empty());
    inputs
}

fn passes_corpus(target: &str, checks: Vec<Check>) {
    let reports = replay_corpus(checks, &[&corpus(target)], Device::Cpu).expect("a corpus");
    assert!(!reports.is_empty());
    for report in reports {
        assert_eq!(report.verdict, Verdict::Pass, "{}", report.render(Style::Plain));
    }
}

/// Replaces short stretches of an input with others of it, or with numbers at the types' edges.
fn survives_variations(target: &str, parser: Parser) {
    let edit = (any::<[Index; 2]>(), 0..6usize, prop::option::of(select(&robustness::NUMBERS[..])));
    let config = Config { cases: 400, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let strategy = (select(inputs(target)), vec(edit, 1..4));
    let result = TestRunner::new_with_rng(config, rng).run(&strategy, |(mut bytes, edits)| {
        for ([to, from], len, number) in edits {
            let stretch = |start: Index| {
                let start = start.index(bytes.len() + 1);
                start..bytes.len().min(start + len)
            };
            let (to, from) = (stretch(to), stretch(from));
            let replacement = number.map_or(&bytes[from], str::as_bytes).to_vec();
            bytes.splice(to, replacement);
        }
        parser(&bytes);
        Ok(())
    });
    result.unwrap();
}

fn survives_variations_of_code() {
    let mut parsed = 0;
    for (seed, code) in (0..400).zip(inputs("engine").iter().cycle()) {
        let varied = robustness::vary_code(&robustness::vary_code(code, seed), !seed);
        parsed += usize::from(warpcheck_ptx::parse(&String::from_utf8_lossy(&varied)).is_ok());
        robustness::engine(&varied);
    }
    assert!(parsed >= 100, "only {parsed} variations reached the engine");
}
