//! What only a real driver and device can show.

use std::sync::Arc;

use warpcheck_core::{Backend, Dim3, Kind, Outcome, Program, Request, Role};

use crate::plans::{Draft, PROGRAM, blame, contents, gpu, pointer, value};

crate::tests![
    faults_have_their_kinds,
    templates_are_instantiated,
    a_newer_version_that_uses_nothing_new_runs,
    shared_memory_may_pass_48_kib,
    a_cooperative_grid_synchronizes,
    recursion_faults_where_its_frames_pass_the_limit,
    memory_that_the_driver_refuses_is_unchecked,
    ptx_that_the_driver_refuses_is_unchecked,
    a_large_module_runs_with_only_the_kernels_wanted,
];

fn faults_have_their_kinds() {
    let mut draft = Draft::default();
    let x = draft.buffer("x", Role::InOut, &[0; 4]);
    draft.launch("misalign", [pointer(x), value(1)]);
    draft.store(x, 0, 0);
    assert_eq!(blame(&draft.run()), (Kind::Misaligned, Some(0)));

    draft.plan.steps.remove(0);
    draft.launch("give_up", []);
    draft.store(x, 0, 0);
    let outcome = draft.run();
    assert_eq!(blame(&outcome), (Kind::DeviceFault, Some(1)));
    assert!(outcome.findings[0].message.starts_with("`give_up` runs a trap"), "{outcome:?}");
}

/// Runs `instance<3>`, with the PTX changed by `edit`.
fn run_edited(edit: impl Fn(&str) -> String) -> Outcome {
    let text = edit(&PROGRAM.text);
    let module = warpcheck_ptx::parse(&text).unwrap();
    let mut draft = Draft::default();
    let y = draft.output::<i32>("y", 1);
    draft.launch("instance<3>", [pointer(y)]);
    let program = Arc::new(Program::new(text, module, Default::default()));
    gpu().run(&program, &draft.plan, &Request::default())
}

fn templates_are_instantiated() {
    let outcome = run_edited(|text| format!("\u{feff}// café\r\n{text}\0"));
    assert_eq!(outcome.buffers.unwrap()[0].elements::<i32>(), [3]);
}

fn a_newer_version_that_uses_nothing_new_runs() {
    let outcome = run_edited(|text| text.replacen(".version ", ".version 9", 1));
    assert_eq!(outcome.buffers.unwrap()[0].elements::<i32>(), [3]);
}

fn a_large_module_runs_with_only_the_kernels_wanted() {
    let padding = "// padding\n".repeat(30_000);
    let outcome = run_edited(|text| format!("{text}{padding}.entry bad() {{ no.such.thing; }}"));
    assert_eq!(outcome.buffers.unwrap()[0].elements::<i32>(), [3]);
}

fn ptx_that_the_driver_refuses_is_unchecked() {
    let why = |outcome: Outcome| outcome.unchecked.unwrap().to_string();
    let invalid = |text: &str| text.replacen("ret;", "no.such.thing;", 1);
    let newer = why(run_edited(|text| invalid(text).replacen(".version ", ".version 9", 1)));
    assert!(newer.contains("is too old for PTX 9"), "{newer}");
    let invalid = why(run_edited(invalid));
    assert!(invalid.contains("Not a name of any known instruction"), "{invalid}");
}

fn memory_that_the_driver_refuses_is_unchecked() {
    // These fit the device, but not beside the context.
    let mut draft = Draft::default();
    for _ in 0..8 {
        draft.output::<u8>("y", gpu().device().memory as usize / 8);
    }
    let why = draft.run().unchecked.unwrap().to_string();
    assert!(why.starts_with("cannot allocate") && why.ends_with("out of memory"), "{why}");
    templates_are_instantiated();
}

fn shared_memory_may_pass_48_kib() {
    let mut draft = Draft::default();
    let y = draft.output::<i32>("y", 1);
    draft.launch("last_shared_word", [value(15_000), pointer(y)]).shared = 60_000;
    assert_eq!(contents::<i32>(&draft.run(), y), [5]);
    draft.launch("last_shared_word", [value(1), pointer(y)]).shared = 1 << 20;
    assert_eq!(blame(&draft.run()), (Kind::InvalidLaunch, Some(1)));
}

fn a_cooperative_grid_synchronizes() {
    let run = |blocks: usize| {
        let mut draft = Draft::default();
        let count = draft.buffer("count", Role::Scratch, &[0]);
        let seen = draft.output::<i32>("seen", blocks);
        let launch = draft.launch("count_blocks", [pointer(count), pointer(seen)]);
        (launch.grid, launch.cooperative) = (Dim3([blocks as u64, 1, 1]), true);
        (draft.run(), seen)
    };
    let (outcome, seen) = run(16);
    assert_eq!(contents::<i32>(&outcome, seen), [16; 16]);
    assert_eq!(blame(&run(100_000).0), (Kind::InvalidLaunch, Some(0)));
}

fn recursion_faults_where_its_frames_pass_the_limit() {
    let frames = &PROGRAM.frames["recurse"].bytes;
    let mut draft = Draft::default();
    let y = draft.output::<i32>("y", 1);
    draft.launch("recurse", [value(199), pointer(y)]);
    draft.plan.stack = frames["recurse"] + 200 * frames["descend"];
    assert_eq!(contents::<i32>(&draft.run(), y), [199]);
    draft.plan.stack -= frames["descend"].next_multiple_of(16);
    assert_eq!(blame(&draft.run()), (Kind::DeviceFault, Some(0)));
}
