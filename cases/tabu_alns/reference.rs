//! The same search in whole numbers, and the true optimum by brute force.

use std::collections::VecDeque;

use crate::regret_k::reference::{choose_order, regret};

/// The schedules that could run, and the orders that may come.
#[derive(Clone, Debug)]
pub struct Problem {
    pub schedules: Vec<Schedule>,
    /// Each has the same number of orders.
    pub scenarios: Vec<Vec<Order>>,
    /// The cost of an order left unserved. It exceeds every fare.
    pub penalty: u32,
}

/// A bus schedule.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub fixed_cost: u32,
    pub capacity: u32,
}

/// A parcel to carry.
#[derive(Clone, Debug)]
pub struct Order {
    pub demand: u32,
    /// For each schedule, its fare, or `None` if the order is off its route.
    pub fares: Vec<Option<u32>>,
}

/// Which order a repair inserts first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Insertion {
    Greedy,
    Regret { k: usize },
}

/// How the search runs.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub insertion: Insertion,
    /// How many orders each round of repair takes out.
    pub removals: usize,
    /// The number of the first round, which picks the orders that it takes out.
    pub first_round: usize,
    pub rounds: usize,
    /// For how many moves a move stays tabu.
    pub tenure: usize,
    pub moves: usize,
}

/// A set of schedules, one bit each.
pub type Timetable = u32;

/// The schedule of each order of a scenario.
pub type Plan = Vec<Option<usize>>;

/// The course and the result of a search.
#[derive(Debug, PartialEq)]
pub struct Solution {
    /// The schedule that each move switched.
    pub moves: Vec<usize>,
    /// The best timetable seen.
    pub timetable: Timetable,
    /// Its fixed costs, plus the mean cost of its plans.
    pub price: f32,
    /// Its plan for each scenario.
    pub plans: Vec<Plan>,
}

impl Problem {
    /// Searches from the empty timetable.
    pub fn solve(&self, settings: Settings) -> Solution {
        let evaluate = |timetable| self.evaluate(timetable, settings);
        let mut best = evaluate(0);
        let (mut timetable, mut moves, mut tabu) = (0, Vec::new(), VecDeque::new());
        for _ in 0..settings.moves {
            let chosen = (0..self.schedules.len())
                .map(|switch| (switch, evaluate(timetable ^ 1 << switch)))
                .filter(|(switch, next)| next.price < best.price || !tabu.contains(switch))
                .min_by(|(_, a), (_, b)| a.price.total_cmp(&b.price));
            let Some((switch, next)) = chosen else { break };
            timetable = next.timetable;
            moves.push(switch);
            tabu.push_front(switch);
            tabu.truncate(settings.tenure);
            if next.price < best.price {
                best = next;
            }
        }
        Solution { moves, ..best }
    }

    /// The plans that removal and repair makes for one timetable, and its price.
    pub fn evaluate(&self, timetable: Timetable, settings: Settings) -> Solution {
        let improve = |orders: &Vec<Order>| self.improve(orders, timetable, settings);
        let plans: Vec<_> = self.scenarios.iter().map(improve).collect();
        Solution { moves: vec![], timetable, price: self.price(timetable, &plans), plans }
    }

    /// The least price of any timetable with any feasible plans. Its time is exponential.
    pub fn optimum(&self) -> f32 {
        let price = |timetable| {
            let cheapest_plan = |orders: &Vec<Order>| {
                let feasible = self
                    .every_plan(orders.len())
                    .filter(|plan| self.allows(orders, timetable, plan));
                feasible
                    .min_by_key(|plan| self.cost(orders, plan))
                    .expect("serving nobody is feasible")
            };
            self.price(timetable, &self.scenarios.iter().map(cheapest_plan).collect::<Vec<_>>())
        };
        (0..1 << self.schedules.len()).map(price).fold(f32::INFINITY, f32::min)
    }

    /// Whether `plan` uses only schedules that run, on their routes and within their capacities.
    pub fn allows(&self, orders: &[Order], timetable: Timetable, plan: &Plan) -> bool {
        self.schedules.iter().enumerate().all(|(s, schedule)| {
            let aboard = || {
                orders.iter().zip(plan).filter(|(_, on)| **on == Some(s)).map(|(order, _)| order)
            };
            aboard().all(|order| runs(timetable, s) && order.fares[s].is_some())
                && aboard().map(|order| order.demand).sum::<u32>() <= schedule.capacity
        })
    }

    fn price(&self, timetable: Timetable, plans: &[Plan]) -> f32 {
        let running = self.schedules.iter().enumerate().filter(|&(s, _)| runs(timetable, s));
        let fixed: u32 = running.map(|(_, schedule)| schedule.fixed_cost).sum();
        let totals =
            self.scenarios.iter().zip(plans).map(|(orders, plan)| fixed + self.cost(orders, plan));
        totals.sum::<u32>() as f32 / plans.len() as f32
    }

    fn cost(&self, orders: &[Order], plan: &Plan) -> u32 {
        let fares = orders.iter().zip(plan).map(|(order, on)| on.and_then(|s| order.fares[s]));
        fares.map(|fare| fare.unwrap_or(self.penalty)).sum()
    }

    fn every_plan(&self, orders: usize) -> impl Iterator<Item = Plan> {
        let base = self.schedules.len() + 1;
        let digit = move |number: usize, i| (number / base.pow(i) % base).checked_sub(1);
        (0..base.pow(orders as u32)).map(move |n| (0..orders as u32).map(|i| digit(n, i)).collect())
    }

    fn improve(&self, orders: &[Order], timetable: Timetable, settings: Settings) -> Plan {
        let repair = |plan| self.repair(orders, timetable, settings.insertion, plan);
        let rounds = settings.first_round..settings.first_round + settings.rounds;
        rounds.fold(repair(vec![None; orders.len()]), |plan, round| {
            let mut trial = plan.clone();
            (round..round + settings.removals).for_each(|i| trial[i % orders.len()] = None);
            std::cmp::min_by_key(plan, repair(trial), |plan| self.cost(orders, plan))
        })
    }

    fn repair(
        &self,
        orders: &[Order],
        timetable: Timetable,
        insertion: Insertion,
        mut plan: Plan,
    ) -> Plan {
        loop {
            let costs: Vec<_> = (0..orders.len())
                .map(|order| self.insertion_costs(orders, timetable, &plan, order))
                .collect();
            let urgencies = costs.iter().map(|costs| match insertion {
                Insertion::Greedy => -costs[cheapest(costs)],
                Insertion::Regret { k } => regret(costs, k),
            });
            let Some(order) = choose_order(&urgencies.collect::<Vec<_>>()) else { return plan };
            plan[order] = Some(cheapest(&costs[order]));
        }
    }

    /// The cost of adding `order` to each schedule, found by trying it.
    fn insertion_costs(
        &self,
        orders: &[Order],
        timetable: Timetable,
        plan: &Plan,
        order: usize,
    ) -> Vec<f64> {
        let mut trial = plan.clone();
        let cost = |s| {
            trial[order] = Some(s);
            let fits = plan[order].is_none() && self.allows(orders, timetable, &trial);
            orders[order].fares[s].filter(|_| fits).map_or(f64::INFINITY, f64::from)
        };
        (0..self.schedules.len()).map(cost).collect()
    }
}

fn runs(timetable: Timetable, schedule: usize) -> bool {
    timetable >> schedule & 1 == 1
}

/// The first place of least cost.
fn cheapest(costs: &[f64]) -> usize {
    (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).expect("at least one schedule")
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREEDY: Settings = Settings {
        insertion: Insertion::Greedy,
        removals: 2,
        first_round: 0,
        rounds: 0,
        tenure: 1,
        moves: 6,
    };
    const REGRET: Settings =
        Settings { insertion: Insertion::Regret { k: 2 }, rounds: 4, ..GREEDY };

    #[test]
    fn regret_finds_the_optimum_that_greed_misses() {
        // Both orders want the first bus, which holds one. The second order has more to lose.
        let order = |fares: [u32; 2]| Order { demand: 1, fares: fares.map(Some).into() };
        let problem = Problem {
            schedules: vec![Schedule { fixed_cost: 5, capacity: 1 }; 2],
            scenarios: vec![vec![order([1, 2]), order([2, 9])]],
            penalty: 50,
        };
        assert_eq!(problem.optimum(), 5. + 5. + 2. + 2.);
        assert_eq!(problem.solve(GREEDY).price, 5. + 5. + 1. + 9.);
        assert_eq!(problem.solve(REGRET).plans, [[Some(1), Some(0)]]);
    }

    #[test]
    fn never_beats_brute_force_and_equals_it_when_every_bus_has_room() {
        let mut rng = fastrand::Rng::with_seed(1);
        for capacity in (1..=12).cycle().take(240) {
            let schedules =
                (0..2).map(|_| Schedule { fixed_cost: rng.u32(..20), capacity }).collect();
            let mut order = |_| Order {
                demand: rng.u32(1..=3),
                fares: (0..2).map(|_| Some(rng.u32(..12)).filter(|&fare| fare < 10)).collect(),
            };
            let scenarios = (0..2).map(|_| (0..4).map(&mut order).collect()).collect();
            let problem = Problem { schedules, scenarios, penalty: 20 };

            let (price, optimum) = (problem.solve(REGRET).price, problem.optimum());
            assert!(price >= optimum, "{problem:?}");
            assert!(price == optimum || capacity < 4 * 3, "{problem:?}");
        }
    }
}
