//! The host's side of the solver: launches, and the decisions between them.

use bytemuck::{Pod, Zeroable};
use warpcheck::{Arg, Buffer, Case};

use super::reference::{Insertion, Problem, Settings, Solution, Timetable};

const NO_MOVE: i32 = -1;

/// The kernels' `Repair`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Repair {
    insertion: i32,
    k: i32,
    removals: i32,
    first_round: i32,
    rounds: i32,
}

impl From<Settings> for Repair {
    fn from(settings: Settings) -> Self {
        let (insertion, k) = match settings.insertion {
            Insertion::Greedy => (0, 0),
            Insertion::Regret { k } => (1, k as i32),
        };
        let [removals, first_round, rounds] =
            [settings.removals, settings.first_round, settings.rounds].map(|n| n as i32);
        Self { insertion, k, removals, first_round, rounds }
    }
}

/// The kernels' `Search`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Search {
    timetable: Timetable,
    best_timetable: Timetable,
    best_price: f32,
    last_move: i32,
    oldest: i32,
}

/// Runs the whole search on the device.
pub fn solve(case: &mut Case, problem: &Problem, settings: Settings) -> Solution {
    let pricer = Pricer::new(case, problem, settings);
    let neighbours = problem.schedules.len();
    let prices = case.scratch::<f32>("prices", neighbours);
    let tabu = case.scratch_from("tabu", &vec![NO_MOVE; settings.tenure]);

    let mut state = Search { best_price: pricer.evaluate(case, 0).price, ..Search::zeroed() };
    let search = case.inout_from("search", &[state]);
    let mut moves = Vec::new();
    while moves.len() < settings.moves {
        for switch in 0..neighbours {
            pricer.price(case, state.timetable ^ 1 << switch, prices.at(switch));
        }
        case.launch(
            "make_move",
            1,
            1,
            (neighbours as i32, &prices, settings.tenure as i32, &tabu, &search),
        );
        state = case.read(&search)[0];
        let Ok(switch) = usize::try_from(state.last_move) else { break };
        moves.push(switch);
    }

    // Only prices were kept on the way, so the best timetable's plans are made once more.
    let best = pricer.evaluate(case, state.best_timetable);
    let (now, then) = (best.price, state.best_price);
    case.ensure(now == then, format_args!("the best price repeats: {now}, after {then}"));
    Solution { moves, ..best }
}

/// A problem on the device, and what it takes to price a timetable there.
pub struct Pricer {
    problem: Arg,
    repair: Repair,
    costs: Buffer<f32>,
    schedule_of: Buffer<i32>,
    price: Buffer<f32>,
}

impl Pricer {
    pub fn new(case: &mut Case, problem: &Problem, settings: Settings) -> Self {
        let Problem { schedules, scenarios, penalty } = problem;
        let orders = || scenarios.iter().flatten();
        let fixed_costs: Vec<_> =
            schedules.iter().map(|schedule| schedule.fixed_cost as f32).collect();
        let capacities: Vec<_> = schedules.iter().map(|schedule| schedule.capacity).collect();
        let demands: Vec<_> = orders().map(|order| order.demand).collect();
        let fares = orders().flat_map(|order| &order.fares);
        let fares: Vec<_> =
            fares.map(|fare| fare.map_or(f32::INFINITY, |fare| fare as f32)).collect();
        Self {
            problem: Arg::structure([
                (schedules.len() as i32).into(),
                (scenarios[0].len() as i32).into(),
                (scenarios.len() as i32).into(),
                (*penalty as f32).into(),
                (&case.input_from("fixed_costs", &fixed_costs)).into(),
                (&case.input_from("capacities", &capacities)).into(),
                (&case.input_from("demands", &demands)).into(),
                (&case.input_from("fares", &fares)).into(),
            ]),
            repair: settings.into(),
            costs: case.scratch("costs", scenarios.len()),
            schedule_of: case.output("schedule_of", demands.len()),
            price: case.output("price", 1),
        }
    }

    /// Has the device write the price of `timetable` to `price`.
    fn price(&self, case: &mut Case, timetable: Timetable, price: Arg) {
        const BLOCK: usize = 32;
        let Self { problem, repair, costs, schedule_of, .. } = self;
        let args = (problem.clone(), Arg::pod(repair), timetable, costs, schedule_of);
        case.launch("assign_orders", costs.len().div_ceil(BLOCK), BLOCK, args);
        case.launch("price_timetable", 1, 1, (problem.clone(), timetable, costs, price));
    }

    /// The plans and the price of `timetable`, on the host.
    pub fn evaluate(&self, case: &mut Case, timetable: Timetable) -> Solution {
        self.price(case, timetable, self.price.at(0));
        let schedule_of = case.read(&self.schedule_of);
        let plan = |schedules: &[i32]| schedules.iter().map(|&s| s.try_into().ok()).collect();
        let plans = schedule_of.chunks(schedule_of.len() / self.costs.len()).map(plan).collect();
        Solution { moves: vec![], timetable, price: case.read(&self.price)[0], plans }
    }
}
