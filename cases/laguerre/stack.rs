//! Holds the report of a stack overflow to its word, on either back end.
//!
//! On the GPU it is the hardware that passes or faults. The measurements come from the engine,
//! which replays a faulting input with the frames of that GPU.

use warpcheck::{Device, Report, Style, Verdict};

use super::twins::{need, recursive, singly_recursive};

/// The kernel passes with the bytes that the report names, and fails with one frame less.
pub fn least_limit(device: Device) {
    const CALLS: u32 = 101;
    let bytes = need(&run(device, CALLS, 1024)).bytes as u32;
    assert_passes(&run(device, CALLS, bytes));
    assert_eq!(need(&run(device, CALLS, bytes - bytes / CALLS)).depth, CALLS);
}

/// Under each of three limits, the fault comes at exactly the depth that the engine predicts.
/// Each pass here follows a fault, so it also shows that a fault leaves nothing behind.
pub fn predicted_depth(device: Device) {
    for limit in [1024, 2048, 8192] {
        let depth = need(&run(device, 1000, limit)).depth;
        assert_eq!(run(device, depth, limit).verdict, Verdict::Fail);
        assert_passes(&run(device, depth - 1, limit));
        println!(
            "{device}: under a limit of {limit} bytes, {} calls fit and {depth} do not",
            depth - 1
        );
    }
}

/// Nests this many `calls` under a stack limit of `bytes`.
fn run(device: Device, calls: u32, bytes: u32) -> Report {
    let check = recursive().check("stack", move |case| {
        case.stack(bytes);
        singly_recursive(case, calls - 1);
    });
    check.without_saving().run_on(device)
}

#[track_caller]
fn assert_passes(report: &Report) {
    assert_eq!(report.verdict, Verdict::Pass, "{}", report.render(Style::Plain));
}
