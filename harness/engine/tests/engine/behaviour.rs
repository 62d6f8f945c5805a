//! What the engine promises beyond single instructions: fairness, proofs, limits and resuming.

use std::sync::Arc;

use warpcheck_core::{
    Backend, BufferId, Bytes, Contents, Kind, Outcome, Plan, Request, Role, Step, Unchecked, Waiver,
};
use warpcheck_engine::Engine;

use crate::{launch, plan, program, words};

fn run_with(body: &str, plan: &Plan, request: &Request) -> Outcome {
    Engine::new().run(&program(plan.buffers.len(), body), plan, request)
}

fn run(body: &str, plan: &Plan) -> Outcome {
    run_with(body, plan, &Request::default())
}

fn kinds(outcome: &Outcome) -> Vec<Kind> {
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

/// The words of a buffer after a run that found nothing.
#[track_caller]
fn result(outcome: &Outcome, buffer: usize) -> &[u32] {
    assert!(outcome.findings.is_empty() && outcome.unchecked.is_none(), "{outcome:?}");
    outcome.buffers.as_ref().unwrap()[buffer].elements()
}

/// Block `c` waits until the flag is `turn`, adds one to plain data, and raises the flag.
fn chain(turn: &str) -> String {
    format!(
        "{turn} WAIT: ld.acquire.gpu.u32 %r2, [%b0]; setp.ne.u32 %p1, %r2, %r1; @%p1 bra WAIT;
        ld.u32 %r3, [%b1]; add.u32 %r3, %r3, 1; st.u32 [%b1], %r3;
        add.u32 %r2, %r2, 1; st.release.gpu.u32 [%b0], %r2;"
    )
}

fn chain_plan(blocks: u64, threads: u64) -> Plan {
    plan(blocks, threads, vec![words("flag", 1, Role::Scratch), words("count", 1, Role::InOut)])
}

#[test]
fn a_ticket_chain_costs_steps_in_proportion_to_its_length() {
    let [short, long] =
        [1_000, 10_000].map(|blocks| run(&chain("mov.u32 %r1, %c;"), &chain_plan(blocks, 1)));
    assert_eq!((result(&short, 1), result(&long, 1)), (&[1_000][..], &[10_000][..]));
    assert!(long.steps <= 12 * short.steps, "{} steps against {}", long.steps, short.steps);
}

#[test]
fn blocks_may_wait_for_later_ones_that_fit_the_gpu() {
    let backwards = chain("mov.u32 %r1, %nctaid.x; sub.u32 %r1, %r1, %c; sub.u32 %r1, %r1, 1;");
    assert_eq!(result(&run(&backwards, &chain_plan(100, 1)), 1), [100]);
    assert_eq!(kinds(&run(&backwards, &chain_plan(5_000, 1))), [Kind::Hang]);
}

#[test]
fn lanes_of_one_warp_may_wait_for_each_other() {
    assert_eq!(result(&run(&chain("sub.u32 %r1, 63, %t;"), &chain_plan(1, 64)), 1), [64]);
}

#[test]
fn a_loop_that_only_changes_a_sum_is_a_hang() {
    let body = "mov.u32 %r1, 0; mov.u32 %r2, 0;
        LOOP: add.u32 %r2, %r2, 3; add.u32 %r1, %r1, 1; and.b32 %r1, %r1, 255; setp.lt.u32 %p1, %r1, 256; @%p1 bra LOOP;
        st.u32 [%b0], %r2;";
    assert_eq!(kinds(&run(body, &plan(1000, 64, vec![words("sum", 1, Role::Out)]))), [Kind::Hang]);
}

#[test]
fn a_long_loop_is_a_spent_budget_and_no_hang() {
    let body = "mov.u32 %r1, 1; LOOP: add.u32 %r1, %r1, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra LOOP;";
    let outcome = run_with(
        body,
        &plan(1, 1, vec![]),
        &Request { step_budget: 100_000, ..Request::default() },
    );
    assert!(outcome.findings.is_empty() && outcome.buffers.is_none());
    assert!(matches!(outcome.unchecked, Some(Unchecked::BudgetExhausted { .. })), "{outcome:?}");
}

#[test]
fn a_loop_that_is_always_preempted_still_spends_its_budget() {
    let body = "LOOP: atom.add.f32 %r1, [%b0], 0f3f800000; bra LOOP;";
    let plan = plan(1, 64, vec![words("sum", 1, Role::InOut)]);
    for schedule in 0..3 {
        let outcome = run_with(
            body,
            &plan,
            &Request { step_budget: 100_000, schedule, ..Request::default() },
        );
        assert!(outcome.buffers.is_none() && outcome.steps < 200_000, "{outcome:?}");
    }
}

#[test]
fn an_atomic_whose_result_is_dropped_orders_nothing() {
    let body = |update: &str| format!("{update} setp.eq.u32 %p1, %r1, 3; @%p1 ld.u32 %r2, [%b0];");
    let plan = plan(4, 1, vec![words("count", 1, Role::InOut)]);
    assert_eq!(result(&run(&body("atom.add.u32 %r1, [%b0], 1;"), &plan), 0), [4]);
    assert_eq!(
        kinds(&run(&body("red.add.u32 [%b0], 1; mov.u32 %r1, %c;"), &plan)),
        [Kind::DataRace]
    );
}

#[test]
fn a_loop_that_watches_the_clock_ends() {
    let body = "mov.u64 %rd1, %clock64;
        LOOP: mov.u64 %rd2, %clock64; sub.u64 %rd2, %rd2, %rd1; setp.lt.u64 %p1, %rd2, 1000000; @%p1 bra LOOP;
        st.u32 [%b0], 7;";
    assert_eq!(result(&run(body, &plan(1, 1, vec![words("done", 1, Role::Out)])), 0), [7]);
}

#[test]
fn lanes_shuffle_across_different_instructions() {
    let body = "and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0; add.u32 %r2, %t, 100; @%p1 bra EVEN;
        shfl.sync.bfly.b32 %r3, %r2, 1, 31, -1; bra DONE;
        EVEN: shfl.sync.bfly.b32 %r3, %t, 1, 31, -1;
        DONE: mad.wide.u32 %rd1, %t, 4, %b0; st.u32 [%rd1], %r3;";
    let outcome = run(body, &plan(1, 32, vec![words("y", 32, Role::Out)]));
    assert_eq!(result(&outcome, 0)[..4], [101, 0, 103, 2]);
}

#[test]
fn an_unwritten_value_is_a_finding_only_where_it_matters() {
    let body = |used: u32| {
        format!(
            ".shared .b32 s; ld.shared.u32 %r1, [s]; setp.eq.u32 %p1, %t, {used}; selp.b32 %r2, %r1, 5, %p1; st.u32 [%b0], %r2;"
        )
    };
    let plan = plan(1, 1, vec![words("y", 1, Role::Out)]);
    assert_eq!(result(&run(&body(1), &plan), 0), [5]);
    assert_eq!(kinds(&run(&body(0), &plan)), [Kind::UninitializedRead]);
}

#[test]
fn no_index_reaches_another_buffer() {
    let plan = plan(1, 1, vec![words("x", 4, Role::InOut), words("y", 4, Role::InOut)]);
    for bits in 4..64 {
        let outcome =
            run(&format!("add.s64 %rd1, %b0, {}U; st.u32 [%rd1], 1;", 1u64 << bits), &plan);
        assert_eq!(kinds(&outcome), [Kind::OutOfBounds], "2^{bits} bytes away");
    }
}

#[test]
fn a_waived_overrun_does_not_stop_the_run() {
    let mut plan = plan(1, 1, vec![words("x", 1, Role::In), words("y", 1, Role::Out)]);
    plan.waivers.push(Waiver {
        kind: Kind::OutOfBounds,
        object: Some("x".into()),
        reason: "padded".into(),
    });
    let dropped = run("ld.u32 %r1, [%b0+4]; st.u32 [%b1], 3;", &plan);
    assert_eq!(kinds(&dropped), [Kind::OutOfBounds]);
    assert_eq!(dropped.buffers.unwrap()[1].elements::<u32>(), [3]);
    let used = run("ld.u32 %r1, [%b0+4]; st.u32 [%b1], %r1;", &plan);
    assert_eq!(kinds(&used), [Kind::UninitializedRead, Kind::OutOfBounds]);
}

#[test]
fn a_resumed_run_keeps_device_memory() {
    let (program, mut engine) = (program(1, "red.add.u32 [%b0], 1;"), Engine::new());
    let mut plan = plan(2, 3, vec![words("count", 1, Role::InOut)]);
    plan.steps.push(Step::Read(BufferId(0)));
    let first = engine.run(&program, &plan, &Request { partial: true, ..Request::default() });
    plan.steps.push(launch(1, 10, 1));
    let second = engine.run(&program, &plan, &Request { resume_at: 2, ..Request::default() });
    assert_eq!((result(&first, 0), result(&second, 0)), (&[6][..], &[16][..]));
}

#[test]
fn a_sample_of_blocks_finds_an_index_that_overflows() {
    let mut huge = words("x", 0, Role::InOut);
    (huge.len, huge.contents) = (5 << 30, Contents::Repeated(Arc::new(Bytes::zeroed(4))));
    let (plan, request) =
        (plan(5 << 22, 256, vec![huge]), Request { sampled: true, ..Request::default() });
    let narrow = "mad.lo.s32 %r1, %c, 256, %t; mad.wide.s32 %rd1, %r1, 4, %b0; st.u32 [%rd1], 1;";
    let wide = "cvt.u64.u32 %rd2, %t; mad.wide.u32 %rd2, %c, 256, %rd2; mad.lo.u64 %rd1, %rd2, 4, %b0; st.u32 [%rd1], 1;";
    assert_eq!(kinds(&run_with(narrow, &plan, &request)), [Kind::OutOfBounds]);
    let outcome = run_with(wide, &plan, &request);
    assert!(outcome.findings.is_empty() && outcome.unchecked.is_none(), "{outcome:?}");
}

#[test]
fn an_unsupported_instruction_is_named_and_never_passes() {
    let outcome = run("frobnicate.u32 %r1, %t;", &plan(1, 1, vec![]));
    assert!(
        matches!(&outcome.unchecked, Some(Unchecked::Unsupported { features, .. }) if features == &["frobnicate.u32"])
    );
    assert!(outcome.buffers.is_none());
}
