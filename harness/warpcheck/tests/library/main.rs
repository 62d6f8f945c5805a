//! Uses the library as its users do.

mod fuzzing;
mod manual;
mod oracles;
mod oversized;
mod running;
mod saving;

use warpcheck::{Case, Check, Device, Kind, Report, Style, Verdict};

/// All tests share one compile of `kernels.cu`.
fn check(case: impl Fn(&mut Case) + Send + Sync + 'static) -> Check {
    saving_check(case).without_saving()
}

fn saving_check(case: impl Fn(&mut Case) + Send + Sync + 'static) -> Check {
    let templates = ["fill<int>", "fill<float>"];
    Check::new("test", warpcheck::source!("kernels.cu"), case).kernels(templates).runs(40)
}

#[track_caller]
fn ends(check: Check, verdict: Verdict, kind: Option<Kind>) -> Report {
    let report = check.run_on(Device::Cpu);
    let ending = (report.verdict, report.findings.first().map(|finding| finding.kind));
    assert_eq!(ending, (verdict, kind), "{}", report.render(Style::Plain));
    report
}

#[track_caller]
fn passes(check: Check) -> Report {
    ends(check, Verdict::Pass, None)
}

#[track_caller]
fn fails(check: Check, kind: Kind) -> Report {
    ends(check, Verdict::Fail, Some(kind))
}

#[track_caller]
fn errs(check: Check) -> Report {
    ends(check, Verdict::Error, None)
}

#[track_caller]
fn says(report: &Report, words: &str) {
    let text = report.render(Style::Plain);
    assert!(text.contains(words), "`{words}` is not in:\n{text}");
}

/// Writes one element too many for any `n` past `safe`.
fn overrun(case: &mut Case, safe: usize) {
    let n = case.size("n", 1..=5000);
    let y = case.inout("y", n, 0..=9);
    let last = if n > safe { n } else { n - 1 };
    case.launch("fill<int>", n / 64 + 1, 64, (&y, 7, last as i32));
}
