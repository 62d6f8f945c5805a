//! The five kernel families as tests, one for each check on each back end.

use std::process::ExitCode;

use warpcheck::Device;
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
    for (name, test) in [
        (
            "laguerre::stack::least_limit",
            laguerre::stack::the_limit_in_the_report_is_the_least_that_works as fn(_),
        ),
        (
            "laguerre::stack::predicted_depth",
            laguerre::stack::the_fault_comes_at_the_predicted_depth,
        ),
    ] {
        suite.test(format!("{name}::cpu"), move || test(Device::Cpu));
        suite.gpu_test(name, move || test(Device::Gpu));
    }
    suite.test("regret_k::crashing_compiler", || {
        warpcheck::assert_snapshot!(regret_k::crashing_compiler())
    });
    suite.run()
}
