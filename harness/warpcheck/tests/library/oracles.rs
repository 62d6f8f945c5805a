//! What a case can say of its launches and results.

use std::iter::repeat_n;
use std::sync::Arc;

use warpcheck::{Arg, Case, Example, Kind, Launch, Tolerance};

use crate::{check, errs, fails, passes, says};

#[test]
fn a_mismatch_says_where_and_by_how_much() {
    let report = fails(
        check(|case| {
            let n = case.size("n", 70..=70);
            let y = case.inout("y", n, [1.0f32]);
            case.launch("fill<float>", 3, 32, (&y, 2.0f32, 63));
            case.expect(&y, repeat_n(2.0, n));
        }),
        Kind::Mismatch,
    );
    says(&report, "6 of 70 elements differ, all in the last partial block");
    says(&report, "first: y[64]: got 1.0, wanted 2.0 (error 1.00e0, allowed 1.26e-5)");
    says(&report, "last: y[69]");
}

#[test]
fn an_expectation_holds_where_it_is_made() {
    let twice = |first: i32| {
        check(move |case| {
            let y = case.output::<i32>("y", 2);
            case.launch("fill<int>", 1, 2, (&y, 1, 1));
            case.expect(&y, [first; 2]);
            case.write(&y, &[5, 6]);
            case.launch("fill<int>", 1, 2, (&y, 2, 0));
            case.expect(&y, [2, 6]);
        })
    };
    passes(twice(1));
    fails(twice(2), Kind::Mismatch);
}

#[test]
fn a_broken_invariant_shrinks() {
    let case = |case: &mut Case| {
        let value = case.value("value", 0..=1000);
        let y = case.output::<i32>("y", 1);
        case.launch("fill<int>", 1, 1, (&y, value, 0));
        let got = case.read(&y)[0];
        case.ensure(got < 300, format_args!("y is small: it is {got}"));
    };
    says(&fails(check(case), Kind::Mismatch), "broken invariant: y is small: it is 300");
}

#[test]
fn a_tolerance_that_accepts_anything_is_pointed_out() {
    let with = |tolerance| {
        let report = passes(check(move |case| {
            let value = case.value("value", 0.0f32..=1.0);
            let y = case.output::<f32>("y", 1);
            case.launch("fill<float>", 1, 1, (&y, value, 0));
            case.tolerance(&y, tolerance);
            case.expect(&y, [value]);
        }));
        report.notes.iter().any(|note| note.contains("the tolerance proves nothing"))
    };
    assert!(with(Tolerance::new(0.0, 1.0)));
    assert!(!with(Tolerance::new(0.0, 0.1)));
}

fn enqueue(case: &mut Case) {
    let n = case.size("n", 1..=300);
    let (count, queue) = (case.inout("count", 1, [0]), case.output::<i32>("queue", n));
    case.launch("enqueue", n.div_ceil(64), 64, (n as i32, &count, &queue));
}

#[test]
fn an_order_that_atomics_decide_is_nondeterminism_until_normalized() {
    says(&fails(check(enqueue), Kind::Nondeterminism), "`queue` depends on the schedule");
    let report = passes(check(|case| {
        enqueue(case);
        case.normalize(|buffers| {
            Arc::make_mut(&mut buffers[1]).elements_mut::<i32>().sort();
            Ok(())
        });
    }));
    says(&report, "there is no reference");
}

#[test]
fn the_schedule_is_blamed_before_the_mismatch() {
    let in_order = |case: &mut Case| {
        enqueue(case);
        case.reference(|buffers| {
            let queue = Arc::make_mut(&mut buffers[1]).elements_mut::<i32>();
            queue.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
            Arc::make_mut(&mut buffers[0]).elements_mut()[0] = buffers[1].len() as i32 / 4;
            Ok(())
        });
    };
    fails(check(in_order), Kind::Nondeterminism);
}

#[test]
fn a_waiver_is_counted() {
    let race = |case: &mut Case| {
        let flag = case.scratch::<i32>("flag", 1);
        case.launch("last_one_wins", 1, 64, (&flag,));
    };
    fails(check(race), Kind::DataRace);
    let waived = |object| {
        check(move |case| {
            case.allow(Kind::DataRace, Some(object), "any thread will do");
            race(case);
        })
    };
    says(&passes(waived("flag")), "allowed data-race on `flag` 40 times: any thread will do");
    fails(waived("other"), Kind::DataRace);
}

#[test]
fn symbols_offsets_and_null_reach_the_kernel() {
    passes(check(|case| {
        let weights = case.input("weights", 4, 0..=99);
        case.symbol(&weights, "weights");
        let bias = case.flag("biased").then(|| case.input("bias", 4, [100]));
        let y = case.output::<i32>("y", 4);
        case.offset(&y, 3);
        case.launch("weigh", 1, 4, (bias.as_ref(), &y));
        let bias = if bias.is_some() { 100 } else { 0 };
        case.expect(&y, weights.initial().iter().map(|weight| weight + bias));
    }));
}

#[test]
fn arguments_must_fit_the_kernel() {
    let refused = |arguments: fn(Arg) -> Vec<Arg>, words| {
        let case = move |case: &mut Case| {
            let y = case.output::<i32>("y", 1);
            case.launch("fill<int>", 1, 1, arguments(y.at(0)));
        };
        says(&fails(check(case), Kind::ArgumentMismatch), words);
    };
    refused(|y| vec![y, 1.into()], "`fill<int>` takes 3 arguments, but is given 2");
    refused(
        |y| vec![y, 1i64.into(), 0.into()],
        "argument 2 of `fill<int>` is of type i64 (8 bytes)",
    );
    refused(|y| vec![y, 1.0f32.into(), 0.into()], "but it takes an integer of 4 bytes");
    refused(|y| vec![y, 1.into(), Arg::integer(1 << 32)], "is the integer 4294967296");
}

#[test]
fn a_block_must_fit_the_register_file() {
    let with_threads = |threads: usize| {
        check(move |case| {
            let y = case.inout("y", 100 * threads, [1.0f32]);
            case.launch("greedy", 1, threads, (&y,));
        })
    };
    passes(with_threads(512).runs(1));
    says(&fails(with_threads(513), Kind::InvalidLaunch), "which allows 512 threads");
}

#[test]
fn launches_must_be_within_the_limits() {
    for (launch, words) in [
        (Launch::new("bounded", 0, 1), "grid.x = 0"),
        (Launch::new("bounded", (1, 1, 65_536), 1), "the limit of grid.z is 65535"),
        (Launch::new("bounded", 1, [32, 33]), "blocks of 1056 threads"),
        (Launch::new("bounded", 1, 65), "(`.maxntid`) allow 64"),
        (Launch::new("bounded", 1, 1).shared(200 << 10), "sm_80 allows a block 166912"),
    ] {
        says(&fails(check(move |case| case.launch_with(launch, ())), Kind::InvalidLaunch), words);
    }
    passes(check(|case| case.launch_with(Launch::new("bounded", 1, 64).shared(163 << 10), ())));
}

#[test]
fn a_fault_of_the_case_is_an_error() {
    says(&errs(check(|case| case.launch("saxpi", 1, 1, ()))), "did you mean `saxpy`?");
    says(&errs(check(|case| _ = case.input("x", 1, 1.0f32..=f32::NAN))), "cannot draw `x`");
    says(&errs(check(|_| panic!("a slip"))), "the case panicked: a slip");
    says(&errs(check(|case| case.assume(false))), "every input was dropped");
    says(&errs(check(|case| _ = case.flag("idle"))), "no input launched a kernel");
    let short = |case: &mut Case| {
        let y = case.output::<i32>("y", 2);
        case.expect(&y, [1]);
    };
    says(&errs(check(short)), "`y` has 2 elements, but its reference gives 1");
    let failing = |case: &mut Case| {
        case.launch("bounded", 1, 1, ());
        case.reference(|_| Err("no oracle today".into()));
    };
    says(&errs(check(failing)), "no oracle today");
    let misspelt = check(enqueue).example(Example::new("one").set("m", 1));
    says(&errs(misspelt), "`m` in the example \"one\": the case does not draw it");
}
