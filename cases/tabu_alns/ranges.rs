//! Problems and settings to test with.

use std::iter::zip;
use std::ops::RangeInclusive;

use warpcheck::{Case, Values};

use super::reference::{Insertion, Order, Problem, Schedule, Settings};

/// What an input may hold.
pub struct Ranges {
    pub schedules: RangeInclusive<usize>,
    pub orders: RangeInclusive<usize>,
    pub scenarios: RangeInclusive<usize>,
    pub insertions: &'static [Insertion],
    pub first_round: RangeInclusive<usize>,
    pub rounds: RangeInclusive<usize>,
}

impl Ranges {
    /// Up to the kernels' limits.
    pub const FULL: Self = Self {
        schedules: 1..=8,
        orders: 1..=8,
        scenarios: 1..=5,
        insertions: &[
            Insertion::Greedy,
            Insertion::Regret { k: 2 },
            Insertion::Regret { k: 3 },
            Insertion::Regret { k: 8 },
        ],
        first_round: 0..=1 << 30,
        rounds: 0..=4,
    };

    pub fn draw(&self, case: &mut Case) -> (Problem, Settings) {
        (self.problem(case), self.settings(case))
    }

    fn problem(&self, case: &mut Case) -> Problem {
        let schedules = case.size("schedules", self.schedules.clone());
        let orders = case.size("orders", self.orders.clone());
        let scenarios = case.size("scenarios", self.scenarios.clone());
        let fixed_costs = case.array("fixed_costs", schedules, 0..=12);
        let capacities = case.array("capacities", schedules, 1..=6);
        let demands = case.array("demands", scenarios * orders, Values::range(1..=3).include([0]));

        // Few fares make ties common. One above the dearest means that the order is off the route.
        let dearest = case.pick("dearest_fare", &[2, 9]);
        let fares = case.array("fares", scenarios * orders * schedules, 0..=dearest + 1);
        let on_route = |&fare| (fare <= dearest).then_some(fare);
        let all_orders: Vec<_> = zip(demands, fares.chunks(schedules))
            .map(|(demand, fares)| Order { demand, fares: fares.iter().map(on_route).collect() })
            .collect();
        Problem {
            schedules: zip(fixed_costs, capacities)
                .map(|(fixed_cost, capacity)| Schedule { fixed_cost, capacity })
                .collect(),
            scenarios: all_orders.chunks(orders).map(Vec::from).collect(),
            penalty: case.value("penalty", dearest + 1..=40),
        }
    }

    fn settings(&self, case: &mut Case) -> Settings {
        Settings {
            insertion: case.pick("insertion", self.insertions),
            removals: case.size("removals", 1..=4),
            first_round: case.size("first_round", self.first_round.clone()),
            rounds: case.size("rounds", self.rounds.clone()),
            tenure: case.size("tenure", 0..=3),
            moves: case.size("moves", 0..=6),
        }
    }
}
