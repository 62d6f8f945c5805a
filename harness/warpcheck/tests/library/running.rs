//! Which inputs and builds are run, and what the report makes of them.

use warpcheck::{Case, Device, Kind, Number, Style};

use crate::{check, errs, fails, overrun, passes, says};

#[test]
fn a_failure_shrinks_to_the_minimum_on_any_seed() {
    for seed in 0..5 {
        let report = fails(check(|case| overrun(case, 1234)).seed(seed), Kind::OutOfBounds);
        assert_eq!(report.input, [("n".to_owned(), Number::Int(1235))]);
        let json = report.to_json();
        assert_eq!(
            json["findings"][0]["locations"][0].to_string(),
            r#"{"file":"kernels.cu","line":13}"#
        );
    }
}

#[test]
fn reports_do_not_depend_on_the_threads() {
    for safe in [1234, 5000] {
        let [one, many] = [1, 7].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| check(move |case| overrun(case, safe)).run_on(Device::Cpu))
        });
        assert_eq!(one.render(Style::Plain), many.render(Style::Plain));
        assert_eq!((one.steps, one.coverage), (many.steps, many.coverage));
    }
}

#[test]
fn a_snapshot_has_nothing_of_this_machine() {
    let text = fails(check(|case| overrun(case, 0)), Kind::OutOfBounds).render(Style::Snapshot);
    assert!(
        text.contains("--> kernels.cu:13") && !text.contains("ptx") && !text.contains('/'),
        "{text}"
    );
}

#[test]
fn what_the_failing_input_printed_is_shown() {
    let case = |case: &mut Case| {
        let (n, y) = (case.value("n", 0..=9), case.scratch::<i32>("y", 4));
        case.launch("chatty", 1, 1, (&y, n));
    };
    says(&fails(check(case), Kind::OutOfBounds), "printed: n is 4");
}

#[test]
fn the_debug_build_shows_what_the_optimizer_deletes() {
    let case = |case: &mut Case| {
        let (x, y) = (case.input("x", 5, 0..=9), case.output::<i32>("y", 1));
        case.launch("window_sum", 1, 1, (&x, &y));
    };
    says(&fails(check(case), Kind::OutOfBounds), "build: `-G`");
}

#[test]
fn builds_that_disagree_are_named() {
    let with_reference = |has_reference: bool| {
        let case = move |case: &mut Case| {
            let y = case.output::<i32>("y", 1);
            case.launch("which_build", 1, 1, (&y,));
            if has_reference {
                case.expect(&y, [1]);
            }
        };
        check(case).build(["-DOTHER"])
    };
    for (has_reference, kind) in [(true, Kind::Mismatch), (false, Kind::Nondeterminism)] {
        let report = fails(with_reference(has_reference), kind);
        says(&report, "fails in the `-DOTHER` build; passes in the default build");
    }
}

#[test]
fn a_spent_budget_is_an_error_and_delays_no_finding() {
    let spin = |faulty: bool| {
        let case = move |case: &mut Case| {
            let n = case.value("n", [u32::MAX, 5_000, 3]);
            let y = case.output::<u32>("y", usize::from(!faulty || n != 5_000));
            case.launch("spin", 1, 1, (n, &y));
        };
        check(case).step_budget(1_000_000)
    };
    let report = errs(spin(false));
    says(&report, "budget-exhausted");
    says(&report, "raise `Check::step_budget`");
    fails(spin(true), Kind::OutOfBounds);
}

#[test]
fn coverage_names_the_lines_that_no_input_reached() {
    let report = passes(check(crate::fuzzing::locked));
    says(&report, "no input reached kernels.cu:");
    let lcov = report.coverage.lcov();
    assert!(lcov.contains("DA:70,1\n") && lcov.contains("DA:73,0\n"), "{lcov}");
}
