//! A tabu search over bus schedules, with removal and repair inside it: a pipeline of launches.
//!
//! Costs are small whole numbers, which `f32` adds exactly. So there is no tolerance: the kernels
//! must make the very same moves as the reference.

mod edges;
mod ranges;
mod reference;
mod solver;
mod twins;

use std::iter::zip;

use warpcheck::{Case, Check, source};

use crate::family::Family;
use ranges::Ranges;
use reference::{Order, Problem, Schedule, Settings, Solution, Timetable};
use solver::Pricer;

pub use edges::edges;
pub use twins::twins;

fn family() -> Family {
    Family { name: "tabu_alns", source: source!("tabu_alns.cu"), templates: &[] }
}

/// The checks of the correct kernels.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![
        family.check("one_timetable", one_timetable),
        family.check("pipeline", pipeline(Ranges::FULL)),
        family.check("tiny", tiny),
    ]
}

/// A whole search shows only the plans of its best timetable. This shows many more.
fn one_timetable(case: &mut Case) {
    let (problem, settings) = Ranges { scenarios: 1..=40, ..Ranges::FULL }.draw(case);
    let cancelled: Timetable = case.value("cancelled", 0..=u8::MAX).into();
    let got = Pricer::new(case, &problem, settings).evaluate(case, !cancelled);
    verify(case, &problem, &got, || problem.evaluate(!cancelled, settings));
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

fn solve(case: &mut Case, problem: &Problem, settings: Settings) -> Solution {
    let got = solver::solve(case, problem, settings);
    verify(case, problem, &got, || problem.solve(settings));
    got
}

/// A solution must be feasible, and the reference's.
fn verify(case: &mut Case, problem: &Problem, got: &Solution, reference: impl Fn() -> Solution) {
    for (orders, plan) in zip(&problem.scenarios, &got.plans) {
        let feasible = problem.allows(orders, got.timetable, plan);
        case.ensure(feasible, format_args!("every plan is feasible: {plan:?} is not"));
    }
    if case.compares() {
        let want = reference();
        let message = format_args!("the solution is the reference's: {got:?} against {want:?}");
        case.ensure(*got == want, message);
    }
}
