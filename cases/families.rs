//! The five kernel families as tests, one for each check on each back end.

use std::process::{Command, ExitCode};

use warpcheck::mutate::{LEDGER_VARIABLE, Mutants};
use warpcheck::{Device, Suite};
use warpcheck_suite::laguerre::stack;
use warpcheck_suite::{atomic_grid, laguerre, polygon_area, regret_k, tabu_alns};

fn main() -> ExitCode {
    let mut suite = warpcheck::suite!();
    for (checks, edges, twins) in [
        (laguerre::checks(), laguerre::edges(), laguerre::twins()),
        (polygon_area::checks(), polygon_area::edges(), polygon_area::twins()),
        (atomic_grid::checks(), atomic_grid::edges(), atomic_grid::twins()),
        (regret_k::checks(), regret_k::edges(), regret_k::twins()),
        (tabu_alns::checks(), tabu_alns::edges(), tabu_alns::twins()),
    ] {
        for check in checks {
            suite.add(check);
        }
        for check in [edges].into_iter().chain(twins) {
            suite.add_with_snapshot(check);
        }
    }

    suite.add(laguerre::doubly_recursive_at_degree_10());
    add_for_each_device(&mut suite, "laguerre::stack::least_limit", stack::least_limit);
    add_for_each_device(&mut suite, "laguerre::stack::predicted_depth", stack::predicted_depth);
    suite.test("regret_k::crashing_compiler", || {
        warpcheck::assert_snapshot!(regret_k::crashing_compiler())
    });
    suite.test("mutation::tests_collect_their_mutants", tests_collect_their_mutants);
    suite.run()
}

fn add_for_each_device(suite: &mut Suite, name: &str, test: fn(Device)) {
    suite.test(format!("{name}::cpu"), move || test(Device::Cpu));
    suite.gpu_test(name, move || test(Device::Gpu));
}

/// Runs one of these tests again, as `warpcheck mutate Cargo.toml` would.
fn tests_collect_their_mutants() {
    let ledger = tempfile::NamedTempFile::new().unwrap();
    let mut test = Command::new(std::env::current_exe().unwrap());
    test.args(["--exact", "regret_k::two_f32::cpu"]).env("WARPCHECK_BACKEND", "cpu");
    assert!(test.env(LEDGER_VARIABLE, ledger.path()).output().unwrap().status.success());

    let mutants = Mutants::from_ledger(ledger.path()).unwrap();
    assert!(mutants.iter().all(|mutant| mutant.function == "regret_2<float>"));
    assert!(mutants.score() > Some(90.0), "{mutants}");
}
