//! Faults, hangs and refusals: each gets its verdict, and the run goes on.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use warpcheck_core::{Backend, BufferId, Dim3, Kind, Plan, Program, Request};

use crate::plans::{Draft, PROGRAM, blame, contents, gpu, pointer, value};

crate::tests![
    each_plan_of_a_batch_gets_its_own_verdict,
    a_search_stops_at_the_first_fault,
    a_failed_assertion_has_its_line,
    what_cannot_run_is_unchecked,
    a_leak_on_the_device_heap_starves_no_later_plan,
    no_worker_outlives_a_killed_parent,
    hidden_devices_are_absent,
];

/// Tells this executable to play a part in a test, rather than run the tests.
pub const ROLE: &str = "WARPCHECK_TEST_ROLE";

pub fn play(role: &OsStr) -> ExitCode {
    if role == "hang" {
        let plan = three_launches(Some(Kind::Hang));
        println!("ready");
        gpu().run(&PROGRAM, &plan, &Request::default());
    } else {
        let why = warpcheck_gpu::probe().unwrap_err();
        println!("{} {why}", why.is_absent());
    }
    ExitCode::SUCCESS
}

/// Starts this executable in a role, and returns the first line that it prints.
fn cast(role: &str, environment: &[(&str, &str)]) -> (Child, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env(ROLE, role).envs(environment.iter().copied()).stdout(Stdio::piped());
    let (mut child, mut line) = (command.spawn().unwrap(), String::new());
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    (child, line)
}

/// A plan whose middle launch fails in this way.
fn three_launches(failure: Option<Kind>) -> Plan {
    let mut draft = Draft::default();
    let y = draft.output::<i32>("y", 2);
    draft.store(y, 0, 1);
    match failure {
        Some(Kind::Hang) => _ = draft.launch("spin", [pointer(y)]),
        Some(Kind::DeviceFault) => _ = draft.store(y, 1 << 20, 0),
        Some(Kind::InvalidLaunch) => draft.store(y, 0, 1).block = Dim3([2048, 1, 1]),
        Some(Kind::ArgumentMismatch) => _ = draft.launch("store", [pointer(y)]),
        _ => {}
    }
    draft.store(y, 1, 2);
    draft.plan
}

fn each_plan_of_a_batch_gets_its_own_verdict() {
    let failure = |index| match index {
        0 | 70 | 71 | 299 => Some(Kind::DeviceFault),
        100 => Some(Kind::Hang),
        150 => Some(Kind::InvalidLaunch),
        200 => Some(Kind::ArgumentMismatch),
        _ => None,
    };
    let plans: Vec<Plan> = (0..300).map(|index| three_launches(failure(index))).collect();
    let request = Request { deadline: Duration::from_secs(1), ..Request::default() };
    let outcomes = gpu().run_batch(&PROGRAM, &plans.iter().collect::<Vec<_>>(), &request);
    assert_eq!(outcomes.len(), plans.len());
    for (index, outcome) in outcomes.iter().enumerate() {
        match failure(index) {
            Some(kind) => assert_eq!(blame(outcome), (kind, Some(1)), "plan {index}"),
            None => assert_eq!(contents::<i32>(outcome, BufferId(0)), [1, 2]),
        }
    }
}

fn a_search_stops_at_the_first_fault() {
    let plans = [None, Some(Kind::DeviceFault), Some(Kind::Hang), None].map(three_launches);
    let outcomes = gpu().run_until_fault(&PROGRAM, &plans.each_ref(), &Request::default());
    let [good, faulty] = &outcomes[..] else { panic!("{outcomes:?}") };
    assert_eq!(contents::<i32>(good, BufferId(0)), [1, 2]);
    assert_eq!(blame(faulty), (Kind::DeviceFault, Some(1)));
}

fn a_failed_assertion_has_its_line() {
    let mut draft = Draft::default();
    draft.launch("insist", [value(1)]);
    draft.launch("insist", [value(0)]);
    draft.launch("insist", [value(1)]);
    let outcome = draft.run();
    assert_eq!(blame(&outcome), (Kind::Trap, Some(1)));
    let [site] = &outcome.findings[0].sites[..] else { panic!("{outcome:?}") };
    assert_eq!(site.label, "`value != 0` is false");
    let source = std::fs::read_to_string(&site.chain[0].file).unwrap();
    assert!(source.lines().nth(site.chain[0].line as usize - 1).unwrap().contains("assert("));
}

fn what_cannot_run_is_unchecked() {
    let memory = gpu().device().memory;
    let mut draft = Draft::default();
    draft.output::<u8>("y", memory as usize + 1);
    assert!(draft.run().unchecked.unwrap().to_string().contains("out of memory"));

    let text = PROGRAM.text.replace(".target sm_80", ".target sm_999");
    let module = warpcheck_ptx::parse(&text).unwrap();
    let program = Program::new(text, module, Default::default()).into();
    let outcome = gpu().run(&program, &three_launches(None), &Request::default());
    assert!(outcome.unchecked.unwrap().to_string().starts_with("the PTX is for sm_999"));
}

fn a_leak_on_the_device_heap_starves_no_later_plan() {
    let mut draft = Draft::default();
    let y = draft.output::<i32>("y", 1);
    draft.launch("leak", [pointer(y)]);
    for outcome in gpu().run_batch(&PROGRAM, &[&draft.plan; 140], &Request::default()) {
        assert_eq!(contents::<i32>(&outcome, y), [1]);
    }
}

fn no_worker_outlives_a_killed_parent() {
    let (mut parent, ready) = cast("hang", &[]);
    assert_eq!(ready, "ready\n");
    let status = |process: &str| std::fs::read_to_string(format!("/proc/{process}/status"));
    let parent_line = format!("PPid:\t{}\n", parent.id());
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut processes = processes.map(|entry| entry.file_name().into_string().unwrap());
    let worker = processes.find(|id| status(id).is_ok_and(|it| it.contains(&parent_line))).unwrap();
    std::thread::sleep(Duration::from_millis(300));
    parent.kill().unwrap();
    parent.wait().unwrap();
    let has_ended = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        !status(&worker).is_ok_and(|status| !status.contains("zombie"))
    });
    assert!(has_ended, "process {worker} is still running");
}

fn hidden_devices_are_absent() {
    let (mut child, said) = cast("probe", &[("CUDA_VISIBLE_DEVICES", "")]);
    child.wait().unwrap();
    assert_eq!(said, "true the NVIDIA driver finds no GPU with CUDA_VISIBLE_DEVICES=\"\"\n");
}
