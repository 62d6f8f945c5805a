//! Saved failures.

use std::fs;

use warpcheck::{Backends, Case, Check, Kind, Number, Saved, Verdict};

use crate::{errs, fails, overrun, passes, saving_check, says};

fn overruns_past(safe: usize, folder: &std::path::Path) -> Check {
    saving_check(move |case| overrun(case, safe)).failures(folder).backends(Backends::Cpu)
}

#[test]
fn a_failure_is_run_first_until_it_is_fixed() {
    let folder = tempfile::tempdir().unwrap();
    let first = fails(overruns_past(99, folder.path()), Kind::OutOfBounds);
    let again = fails(overruns_past(99, folder.path()).seed(9), Kind::OutOfBounds);
    assert!(first.runs > 1 && again.runs == 1);
    assert_eq!((&again.input, &again.saved), (&first.input, &first.saved));
    assert_eq!(passes(overruns_past(5000, folder.path())).runs, 41);
    assert_eq!(passes(overruns_past(5000, folder.path()).named("other")).runs, 40);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_failure_outside_todays_ranges_is_not_run() {
    let folder = tempfile::tempdir().unwrap();
    fails(overruns_past(99, folder.path()), Kind::OutOfBounds);
    let narrowed = |case: &mut Case| {
        let n = case.size("n", 1..=99);
        case.launch("bounded", 1, if n > 99 { 0 } else { 1 }, ());
    };
    let report = passes(saving_check(narrowed).failures(folder.path()));
    says(&report, "no longer fits the case, and was not run: `n`: 100 is outside its range");
}

#[test]
fn a_folder_that_cannot_be_written_loses_only_the_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let report = fails(overruns_past(99, &file.path().join("below")), Kind::OutOfBounds);
    says(&report, "the input was not saved: cannot write to");
}

#[test]
fn a_damaged_file_is_no_pass() {
    let folder = tempfile::tempdir().unwrap();
    let path = fails(overruns_past(99, folder.path()), Kind::OutOfBounds).saved.unwrap();
    fs::write(&path, &fs::read(&path).unwrap()[..100]).unwrap();
    says(&errs(overruns_past(5000, folder.path())), "it is not an .npz file, or is cut short");
}

#[test]
fn version_1_still_opens() {
    let saved = Saved::load(warpcheck::source!("version-1.npz")).unwrap();
    let report = &saving_check(|case| overrun(case, 99)).backends(Backends::Cpu).replay(&saved)[0];
    assert_eq!(report.verdict, Verdict::Fail);
    assert_eq!(report.input, [("n".to_owned(), Number::Int(100))]);
}
