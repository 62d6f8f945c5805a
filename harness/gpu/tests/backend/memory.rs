//! What goes to the device comes back, and what should not have changed is seen to.

use std::sync::Arc;

use warpcheck_core::{Backend, BufferId, Bytes, Contents, Kind, Plan, Request, Role, Step};

use crate::plans::{Draft, PROGRAM, blame, contents, gpu, pointer, value};

crate::tests![
    batches_of_any_sizes_come_back_whole,
    one_byte_outside_a_buffer_is_caught,
    a_read_across_either_guard_page_faults,
    damage_is_blamed_on_its_launch,
    only_what_was_never_written_is_unwritten,
    offsets_move_a_buffer_off_its_alignment,
    variables_start_afresh_in_each_plan,
    a_partial_run_resumes_after_another_has_faulted,
    what_kernels_print_stays_with_its_plan,
    timing_tells_kernels_from_copies,
];

fn bytes(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index * 7 + index / 251 + len) as u8).collect()
}

fn copying(len: usize, count: usize, shift: i32) -> Draft {
    let mut draft = Draft::default();
    let x = draft.buffer("x", Role::In, &bytes(len));
    let y = draft.buffer("y", Role::InOut, &vec![0u8; len]);
    draft.copy(count, shift, x, y);
    draft
}

fn batches_of_any_sizes_come_back_whole() {
    let large = [65_000, 66_000, (2 << 20) - 256, 2 << 20, (9 << 20) + 3, 5];
    let sizes: Vec<usize> = (0..300).map(|index| index * 97).chain(large).collect();
    let drafts: Vec<Draft> = sizes.iter().map(|&len| copying(len, len, 0)).collect();
    let plans: Vec<&Plan> = drafts.iter().map(|draft| &draft.plan).collect();
    let check = || {
        let outcomes = gpu().run_batch(&PROGRAM, &plans, &Request::default());
        assert_eq!(outcomes.len(), sizes.len());
        for (outcome, &len) in outcomes.iter().zip(&sizes) {
            assert!(contents::<u8>(outcome, BufferId(1)) == bytes(len), "{len} bytes");
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(check)));

    let mut draft = copying(9 << 20, 9 << 20, 0);
    draft.plan.buffers[0].contents =
        Contents::Repeated(Arc::new(Bytes::from_elements(&[1u8, 2, 3])));
    assert!(contents::<u8>(&draft.run(), BufferId(1)) == [1, 2, 3].repeat(3 << 20));
}

fn one_byte_outside_a_buffer_is_caught() {
    for len in [1, 255, 1000] {
        let outcome = copying(len, len + 1, 0).run();
        assert_eq!(blame(&outcome), (Kind::OutOfBounds, Some(0)));
        assert_eq!(outcome.findings[0].message, "`copy` writes past the end of `y`");
        assert!(outcome.findings[0].notes[0].contains(&format!("`y[{len}]`")));
        let outcome = copying(len, len, -1).run();
        assert_eq!(outcome.findings[0].message, "`copy` writes before the start of `y`");
    }
    assert_eq!(blame(&copying(256, 257, 0).run()), (Kind::DeviceFault, Some(0)));
}

fn a_read_across_either_guard_page_faults() {
    for index in [64i64, -1, i32::MAX.into()] {
        let mut draft = Draft::default();
        let (x, y) = (draft.buffer("x", Role::In, &[0; 64]), draft.output::<i32>("y", 1));
        draft.launch("load", [pointer(x), value(index), pointer(y)]);
        assert_eq!(blame(&draft.run()), (Kind::DeviceFault, Some(0)), "x[{index}]");
    }
}

fn damage_is_blamed_on_its_launch() {
    for culprit in 0..5 {
        let mut draft = Draft::default();
        let (x, y) =
            (draft.buffer("x", Role::In, &[0; 3]), draft.buffer("y", Role::InOut, &[0; 3]));
        draft.plan.steps.push(Step::Write(x, Arc::new(Bytes::from_elements(&[4, 5, 6]))));
        for launch in 0..5 {
            draft.store(if launch == culprit { x } else { y }, 2, 9);
        }
        assert_eq!(blame(&draft.run()), (Kind::InputModified, Some(culprit)));
    }
}

fn only_what_was_never_written_is_unwritten() {
    // Every byte is written somewhere, so one of them is the poison.
    let every_byte: Vec<u8> = (0..=255).collect();
    for count in [256, 250] {
        let mut draft = Draft::default();
        let (x, y) = (draft.buffer("x", Role::In, &every_byte), draft.output::<u8>("y", 256));
        draft.copy(count, 0, x, y);
        let outcome = draft.run();
        if count == 256 {
            assert_eq!(contents::<u8>(&outcome, y), every_byte);
        } else {
            assert_eq!(blame(&outcome), (Kind::UnwrittenOutput, None));
            assert_eq!(outcome.findings[0].message, "`y[250]` is never written");
        }
    }
}

fn offsets_move_a_buffer_off_its_alignment() {
    for offset in [0, 4, 255, 260] {
        let mut draft = Draft::default();
        let (x, y) = (draft.buffer("x", Role::In, &bytes(10)), draft.output::<u64>("y", 1));
        draft.plan.buffers[x.0].offset = offset;
        draft.launch("address_of", [pointer(x), pointer(y)]);
        assert_eq!(contents::<u64>(&draft.run(), y)[0] % 256, offset % 256);
    }
}

fn variables_start_afresh_in_each_plan() {
    let drafts = [&[10, 20, 30][..], &[100]].map(|taps| {
        let mut draft = Draft::default();
        let (sum, ticket) = (draft.output::<i32>("sum", 1), draft.output::<i32>("ticket", 1));
        let taps = draft.buffer("taps", Role::In, taps);
        draft.plan.buffers[taps.0].symbol = Some("taps".into());
        draft.launch("sum_taps", [pointer(sum)]);
        draft.launch("take_ticket", [pointer(ticket)]);
        draft.plan
    });
    let outcomes = gpu().run_batch(&PROGRAM, &drafts.each_ref(), &Request::default());
    for (outcome, sum) in outcomes.iter().zip([64, 109]) {
        assert_eq!(contents::<i32>(outcome, BufferId(0)), [sum]);
        assert_eq!(contents::<i32>(outcome, BufferId(1)), [7]);
    }
}

fn a_partial_run_resumes_after_another_has_faulted() {
    let (mut gpu, mut draft) = (gpu(), Draft::default());
    let (first, both) = (draft.output::<i32>("first", 1), draft.output::<i32>("both", 2));
    draft.launch("take_ticket", [pointer(first)]);
    draft.store(both, 0, 1);
    let outcome = gpu.run(&PROGRAM, &draft.plan, &Request { partial: true, ..Request::default() });
    assert_eq!(contents::<i32>(&outcome, first), [7]);

    assert_eq!(blame(&copying(256, 257, 0).run()).0, Kind::DeviceFault);

    let second = draft.output::<i32>("second", 1);
    draft.launch("take_ticket", [pointer(second)]);
    draft.store(both, 1, 2);
    let outcome = gpu.run(&PROGRAM, &draft.plan, &Request { resume_at: 2, ..Request::default() });
    assert_eq!(contents::<i32>(&outcome, second), [8]);
    assert_eq!(contents::<i32>(&outcome, both), [1, 2]);
}

fn what_kernels_print_stays_with_its_plan() {
    let plans = [1, 2].map(|number| {
        let mut draft = Draft::default();
        draft.launch("say", [value(number)]);
        draft.plan
    });
    let outcomes = gpu().run_batch(&PROGRAM, &plans.each_ref(), &Request::default());
    let printed: Vec<&str> = outcomes.iter().map(|outcome| outcome.printed.as_str()).collect();
    assert_eq!(printed, ["value 1\n", "value 2\n"]);
}

fn timing_tells_kernels_from_copies() {
    let timing = gpu().time(&PROGRAM, &copying(9 << 20, 1, 0).plan, &Request::default()).unwrap();
    assert!(!timing.kernels.is_zero() && timing.kernels < timing.with_copies, "{timing:?}");
}
