//! A tabu search over bus schedules, with removal and repair inside it: a pipeline of launches.
//!
//! Costs are small whole numbers, which `f32` adds exactly. So there is no tolerance: the kernels
//! must make the very same moves as the reference.

mod ranges;
mod reference;
mod solver;
mod twins;

use std::iter::zip;

use warpcheck::{Case, Check, source};

use crate::family::Family;
use ranges::Ranges;
use reference::{Insertion, Order, Problem, Schedule, Settings, Solution};

pub use twins::twins;

fn family() -> Family {
    Family { name: "tabu_alns", source: source!("tabu_alns.cu"), templates: &[] }
}

/// The checks of the correct kernels.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![family.check("pipeline", pipeline(Ranges::FULL)), family.check("tiny", tiny)]
}

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    // Two buses that hold one parcel each. Both parcels prefer the first; the second has more to lose.
    let problem = |fixed_cost, demand, fares: [[Option<u32>; 2]; 2]| Problem {
        schedules: vec![Schedule { fixed_cost, capacity: 1 }; 2],
        scenarios: vec![fares.map(|fares| Order { demand, fares: fares.into() }).into()],
        penalty: 50,
    };
    let fares = [[Some(1), Some(2)], [Some(2), Some(9)]];
    let insertion = Insertion::Greedy;
    let greedy =
        Settings { insertion, removals: 2, first_round: 0, rounds: 2, tenure: 1, moves: 4 };
    let regret = Settings { insertion: Insertion::Regret { k: 2 }, ..greedy };
    let inputs = [
        ("greedy insertion", problem(5, 1, fares), greedy),
        ("regret insertion does better", problem(5, 1, fares), regret),
        ("every move becomes tabu", problem(5, 1, fares), Settings { tenure: 2, ..regret }),
        ("no moves", problem(5, 1, fares), Settings { moves: 0, ..regret }),
        (
            "round numbers past 2^24",
            problem(5, 1, fares),
            Settings { first_round: 1 << 24, ..regret },
        ),
        ("buses cost more than they save", problem(60, 1, fares), regret),
        ("no parcel fits", problem(5, 2, fares), regret),
        ("a parcel off every route", problem(5, 1, [[None, None], fares[1]]), regret),
    ];
    family().check("edges", move |case| {
        for (name, problem, settings) in &inputs {
            let solution = solve(case, problem, *settings);
            case.show(name, format!("{solution:?}"));
        }
    })
}

fn pipeline(ranges: Ranges) -> impl Fn(&mut Case) {
    move |case| {
        let (problem, settings) = ranges.draw(case);
        solve(case, &problem, settings);
    }
}

/// Small enough for brute force.
fn tiny(case: &mut Case) {
    let ranges = Ranges { schedules: 1..=2, orders: 1..=4, scenarios: 1..=2, ..Ranges::FULL };
    let (problem, settings) = ranges.draw(case);
    let (price, optimum) = (solve(case, &problem, settings).price, problem.optimum());
    case.ensure(
        price >= optimum,
        format_args!("nothing beats the optimum: {price} against {optimum}"),
    );

    // Two moves see every timetable of two schedules, and where all fits, any insertion is best.
    let demand = |orders: &Vec<Order>| orders.iter().map(|order| order.demand).sum();
    let fits =
        |bus: &Schedule| problem.scenarios.iter().all(|orders| bus.capacity >= demand(orders));
    if settings.moves >= 2 && problem.schedules.iter().all(fits) {
        case.ensure(
            price == optimum,
            format_args!("the optimum is found: {price} against {optimum}"),
        );
    }
}

/// Solves on the device. The solution must be feasible, and the reference's.
fn solve(case: &mut Case, problem: &Problem, settings: Settings) -> Solution {
    let got = solver::solve(case, problem, settings);
    for (orders, plan) in zip(&problem.scenarios, &got.plans) {
        case.ensure(
            problem.allows(orders, got.timetable, plan),
            format_args!("{plan:?} is feasible"),
        );
    }
    if case.compares() {
        let want = problem.solve(settings);
        case.ensure(
            got == want,
            format_args!("the solution is the reference's: {got:?} against {want:?}"),
        );
    }
    got
}
