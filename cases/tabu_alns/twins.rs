//! Mistakes deep inside a pipeline.

use warpcheck::{Case, Check, Kind, Report};

use super::reference::{Insertion, Settings};
use super::{draw_problem, draw_settings, family, pipeline, solve};
use crate::family::Twin;

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    let family = family();
    vec![
        family
            .edited(
                "tabu_wraps_late",
                ["++search->oldest == tenure", "++search->oldest > tenure"],
                pipeline,
            )
            .fails_at(Kind::OutOfBounds, "tabu[search->oldest] = move"),
        family
            .edited(
                "operator_index_from_one",
                ["[settings.insertion]", "[settings.insertion + 1]"],
                by_regret,
            )
            .fails_at(Kind::OutOfBounds, "insertions[settings.insertion + 1]"),
        family
            .edited(
                "operator_missing",
                ["insertions[] = {greedy, by_regret}", "insertions[2] = {greedy}"],
                by_regret,
            )
            .fails_at(Kind::Trap, "urgency(costs"),
        family
            .edited("float_counter", ["for (int round =", "for (float round ="], across_2_to_the_24)
            .fails_at(Kind::Hang, "for (float round"),
        family
            .edited(
                "overfilled_bus",
                ["scenario.demands[order] <= plan.room[s]", "plan.room[s] > 0"],
                pipeline,
            )
            .fails_at(Kind::Trap, "assert(plan.room[schedule] >= 0)")
            .verify(names_the_whole_chain),
    ]
}

fn by_regret(case: &mut Case) {
    let problem = draw_problem(case, 8, 8, 5);
    let settings = Settings { insertion: Insertion::Regret { k: 2 }, ..draw_settings(case) };
    solve(case, &problem, settings);
}

fn across_2_to_the_24(case: &mut Case) {
    let problem = draw_problem(case, 8, 8, 5);
    let settings = Settings { first_round: (1 << 24) - 2, rounds: 4, ..draw_settings(case) };
    solve(case, &problem, settings);
}

fn names_the_whole_chain(report: &Report) {
    let chain = &report.findings[0].sites[0].chain;
    let functions: Vec<_> = chain.iter().map(|call| call.function.as_str()).collect();
    assert_eq!(functions, ["insert", "repair", "improve", "assign_orders"]);
}
