//! A tabu search over bus schedules, with removal and repair inside it: a pipeline of launches.
//!
//! Costs are small whole numbers, which `f32` adds exactly. So there is no tolerance: the kernels
//! must make the very same moves as the reference.

mod reference;
mod solver;
mod twins;

use std::iter::zip;

use warpcheck::{Case, Check, source};

use crate::family::Family;
use reference::{Insertion, Order, Problem, Schedule, Settings, Solution};

pub use twins::twins;

fn family() -> Family {
    Family { name: "tabu_alns", source: source!("tabu_alns.cu"), templates: &[] }
}

/// The checks of the correct kernels.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![family.check("pipeline", pipeline), family.check("tiny", tiny)]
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

fn pipeline(case: &mut Case) {
    let (problem, settings) = (draw_problem(case, 8, 8, 5), draw_settings(case));
    solve(case, &problem, settings);
}

/// Small enough for brute force.
fn tiny(case: &mut Case) {
    let (problem, settings) = (draw_problem(case, 2, 4, 2), draw_settings(case));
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

/// A problem with up to this many schedules, orders and scenarios.
fn draw_problem(case: &mut Case, schedules: usize, orders: usize, scenarios: usize) -> Problem {
    const DEAREST_FARE: u32 = 9;
    let schedules = case.size("schedules", 1..=schedules);
    let orders = case.size("orders", 1..=orders);
    let scenarios = case.size("scenarios", 1..=scenarios);
    let fixed_costs = case.array("fixed_costs", schedules, 0..=12);
    let capacities = case.array("capacities", schedules, 1..=6);
    let demands = case.array("demands", scenarios * orders, 1..=3);
    let fares = case.array("fares", scenarios * orders * schedules, 0..=DEAREST_FARE + 2);

    let on_route = |&fare| (fare <= DEAREST_FARE).then_some(fare);
    let all_orders: Vec<_> = zip(demands, fares.chunks(schedules))
        .map(|(demand, fares)| Order { demand, fares: fares.iter().map(on_route).collect() })
        .collect();
    Problem {
        schedules: zip(fixed_costs, capacities)
            .map(|(fixed_cost, capacity)| Schedule { fixed_cost, capacity })
            .collect(),
        scenarios: all_orders.chunks(orders).map(Vec::from).collect(),
        penalty: case.value("penalty", DEAREST_FARE + 1..=40),
    }
}

fn draw_settings(case: &mut Case) -> Settings {
    let regret = |k| Insertion::Regret { k };
    Settings {
        insertion: case.pick("insertion", &[Insertion::Greedy, regret(2), regret(3), regret(8)]),
        removals: case.size("removals", 1..=4),
        first_round: case.size("first_round", 0..=1 << 30),
        rounds: case.size("rounds", 0..=4),
        tenure: case.size("tenure", 1..=3),
        moves: case.size("moves", 0..=6),
    }
}
