//! Mistakes deep inside a pipeline.

use warpcheck::{Check, Kind, Report};

use super::ranges::Ranges;
use super::reference::Insertion;
use super::{family, pipeline};

const BY_REGRET: Ranges = Ranges { insertions: &[Insertion::Regret { k: 2 }], ..Ranges::FULL };
const ACROSS_2_TO_THE_24: Ranges =
    Ranges { first_round: (1 << 24) - 2..=1 << 24, rounds: 4..=4, ..Ranges::FULL };

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    let twin = |name, ranges| family().twin(name, pipeline(ranges));
    vec![
        twin("tabu_wraps_late", Ranges::FULL)
            .edit("++search->oldest == tenure", "++search->oldest > tenure")
            .fails_at(Kind::OutOfBounds, "tabu[search->oldest] = move"),
        twin("operator_index_from_one", BY_REGRET)
            .edit("insertions[settings.insertion]", "insertions[settings.insertion + 1]")
            .fails_at(Kind::OutOfBounds, "insertions[settings.insertion + 1]"),
        twin("operator_missing", BY_REGRET)
            .edit("insertions[] = {greedy, by_regret}", "insertions[2] = {greedy}")
            .fails_at(Kind::Trap, "urgency(costs")
            .fails_on_gpu_too(),
        twin("float_counter", ACROSS_2_TO_THE_24)
            .edit("for (int round", "for (float round")
            .fails_at(Kind::Hang, "for (float round"),
        twin("overfilled_bus", Ranges::FULL)
            .edit("scenario.demands[order] <= plan.room[s]", "0 <= plan.room[s]")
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
