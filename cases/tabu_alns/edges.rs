//! Problems small enough to solve on paper: two buses that hold one parcel each.

use warpcheck::Check;

use super::reference::{Insertion, Order, Problem, Schedule, Settings};
use super::{family, solve};

type Fares = [Option<u32>; 2];

/// Both parcels prefer the first bus, and the second has more to lose.
const RIVALS: [Fares; 2] = [[Some(1), Some(2)], [Some(2), Some(9)]];
/// Regret gives the first bus to the second parcel, which has a choice at first.
const CROWD: [Fares; 3] = [[Some(1), None], [Some(5), Some(6)], [None, Some(1)]];

const GREEDY: Settings = Settings {
    insertion: Insertion::Greedy,
    removals: 1,
    first_round: 0,
    rounds: 0,
    tenure: 1,
    moves: 4,
};
const REGRET: Settings = Settings { insertion: Insertion::Regret { k: 2 }, ..GREEDY };

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    let one_round = Settings { first_round: 1, rounds: 1, ..REGRET };
    let late = Settings { first_round: (1 << 24) - 1, rounds: 3, ..REGRET };
    let inputs = [
        ("greedy insertion", problem(5, 1, &RIVALS), GREEDY),
        ("regret insertion does better", problem(5, 1, &RIVALS), REGRET),
        ("every move becomes tabu", problem(5, 1, &RIVALS), Settings { tenure: 2, ..REGRET }),
        ("no moves", problem(5, 1, &RIVALS), Settings { moves: 0, ..REGRET }),
        ("no rounds of repair", problem(5, 1, &CROWD), REGRET),
        ("repair swaps in a cheaper parcel", problem(5, 1, &CROWD), one_round),
        ("round numbers past 2^24", problem(5, 1, &CROWD), late),
        ("buses cost more than they save", problem(60, 1, &RIVALS), REGRET),
        ("no parcel fits", problem(5, 2, &RIVALS), REGRET),
        ("a parcel off every route", problem(5, 1, &[[None, None], RIVALS[1]]), REGRET),
    ];
    family().check("edges", move |case| {
        for (name, problem, settings) in &inputs {
            let solution = solve(case, problem, *settings);
            case.show(name, format!("{solution:?}"));
        }
    })
}

fn problem(fixed_cost: u32, demand: u32, parcels: &[Fares]) -> Problem {
    Problem {
        schedules: vec![Schedule { fixed_cost, capacity: 1 }; 2],
        scenarios: vec![
            parcels.iter().map(|&fares| Order { demand, fares: fares.into() }).collect(),
        ],
        penalty: 50,
    }
}
