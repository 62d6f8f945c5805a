//! Mistakes deep inside a pipeline.

use warpcheck::{Check, Kind, Report};

use super::ranges::Ranges;
use super::reference::Insertion;
use super::{family, pipeline};
use crate::family::Twin;

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    const ANY: Ranges = Ranges::FULL;
    const BY_REGRET: Ranges = Ranges { insertions: &[Insertion::Regret { k: 2 }], ..ANY };
    const STICKS: usize = 1 << 24;
    const LATE: Ranges = Ranges { first_round: STICKS - 2..=STICKS, rounds: 4..=4, ..ANY };

    let twin = |name, right, wrong, ranges| family().edited(name, [right, wrong], pipeline(ranges));
    vec![
        twin("tabu_wraps_late", "oldest == tenure", "oldest > tenure", ANY)
            .fails_at(Kind::OutOfBounds, "tabu[search->oldest] = move"),
        twin("operator_index_from_one", ".insertion]", ".insertion + 1]", BY_REGRET)
            .fails_at(Kind::OutOfBounds, "insertions[settings.insertion + 1]"),
        twin("operator_missing", "[] = {greedy, by_regret}", "[2] = {greedy}", BY_REGRET)
            .fails_at(Kind::Trap, "urgency(costs")
            .fails_on_gpu_too(),
        twin("float_counter", "for (int round", "for (float round", LATE)
            .fails_at(Kind::Hang, "for (float round"),
        twin("overfilled_bus", "scenario.demands[order] <= plan.room[s]", "0 <= plan.room[s]", ANY)
            .fails_at(Kind::Trap, "assert(plan.room[schedule] >= 0)")
            .fails_on_gpu_too()
            .verify(names_the_whole_chain),
    ]
}

fn names_the_whole_chain(report: &Report) {
    let chain = &report.findings[0].sites[0].chain;
    let functions: Vec<_> = chain.iter().map(|call| call.function.as_str()).collect();
    assert_eq!(functions, ["insert", "repair", "improve", "assign_orders"]);
}
