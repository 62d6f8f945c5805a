//! The engine must give the recorded answers, at each level of SIMD that this processor has.

use warpcheck_engine::{Engine, Simd};
use warpcheck_instructions::{GROUPS, Group, PROGRAMS, Probe, run_all};

/// How many of the random programs run by default.
const SAMPLE: usize = 1000;

fn check(name: &str, programs: usize) {
    let group = Group::named(name).unwrap();
    let (mut probes, answers) = (group.probes(programs), group.answers());
    probes.iter_mut().for_each(Probe::diverge);
    let recorded = if name == "programs" { PROGRAMS } else { probes.len() };
    assert_eq!(answers.count(), recorded, "the answers are stale: record them again");

    let mut failures = Vec::new();
    for simd in [Simd::Baseline, Simd::Avx2, Simd::Avx512]
        .into_iter()
        .filter(|&simd| simd <= Simd::available())
    {
        for (probe, result) in run_all(&mut Engine::with_simd(simd), &probes) {
            if let Err(why) = result.and_then(|outputs| answers.check(probe, &outputs)) {
                failures.push(format!("{} ({simd:?}): {why}", probe.name));
            }
        }
    }
    assert!(failures.is_empty(), "{} probes fail:\n{}", failures.len(), failures.join("\n"));
}

macro_rules! groups {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), SAMPLE);
        }
    )+};
}

groups!(integer, float, compare, convert, approximate, warp, memory, matrix, programs);

#[test]
#[ignore = "takes a quarter of a minute"]
fn all_programs() {
    check("programs", PROGRAMS);
}

#[test]
fn a_wrong_bit_is_caught_in_every_group() {
    for group in GROUPS {
        let (probes, answers) = (&group.probes(1)[..1], group.answers());
        let mut outputs = run_all(&mut Engine::new(), probes).next().unwrap().1.unwrap();
        assert_eq!(answers.check(&probes[0], &outputs), Ok(()));
        // In the approximate group this is the reciprocal of 1, and the change is 8 ulps.
        outputs[18] ^= 8;
        assert!(answers.check(&probes[0], &outputs).is_err(), "{}", group.name);
    }
}
