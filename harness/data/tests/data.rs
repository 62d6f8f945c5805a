//! Inputs stay in their domains, reach their edges, and shrink to the minimum.

use std::collections::HashSet;
use std::sync::Arc;

use warpcheck_core::{BufferId, Bytes, Comparison, Scalar};
use warpcheck_data::*;

const FLOATS: [Scalar; 4] = [Scalar::F16, Scalar::Bf16, Scalar::F32, Scalar::F64];

fn range(scalar: Scalar, low: impl Into<Number>, high: impl Into<Number>) -> Domain {
    Domain::new(scalar, Some((low.into(), high.into())), &[]).unwrap()
}

fn size(reader: &mut Reader, low: i64, high: i64) -> i64 {
    reader.number(&range(Scalar::I64, low, high)).to_i128() as i64
}

fn buffer(reader: &mut Reader, domain: &Domain, len: usize) -> Bytes {
    let mut bytes = Bytes::zeroed(len * domain.scalar().size());
    reader.fill(domain, Some(0), &mut bytes);
    bytes
}

fn domains() -> Vec<Domain> {
    use Scalar::*;
    let specials = [f64::NAN, f64::NEG_INFINITY, -0.0].map(Number::Float);
    let mut domains: Vec<_> =
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64].map(Domain::default_for).into();
    domains.extend([range(I32, -9, -3), range(U64, u64::MAX - 2, u64::MAX), range(I8, -5, 0)]);
    domains.push(Domain::new(U32, Some((3.into(), 9.into())), &[u32::MAX.into()]).unwrap());
    domains.push(Domain::new(I16, None, &[64.into(), (-2).into(), 7.into()]).unwrap());
    for scalar in FLOATS {
        let ranges = [(0.02, 0.15), (-3.3, -0.1), (-1.0, 0.0), (1e-30, 6e4), (0.0, 1e-7)];
        domains.extend(ranges.map(|(low, high)| range(scalar, low, high)));
        domains.push(range(scalar, f64::NEG_INFINITY, f64::INFINITY));
        domains.push(Domain::new(scalar, Some((1.into(), 2.into())), &specials).unwrap());
        domains.push(Domain::new(scalar, None, &specials).unwrap());
    }
    let sorted: Vec<_> = domains.iter().cloned().map(Domain::sorted).collect();
    [domains, sorted].concat()
}

#[test]
fn no_tape_leaves_its_domain() {
    let mut rng = fastrand::Rng::with_seed(1);
    for domain in domains() {
        for tape in tapes(rng.u64(..)).take(60) {
            let noise: Vec<_> = (0..90).map(|_| rng.u8(..)).collect();
            let mut tapes = vec![tape, Tape::from_bytes(&noise)];
            while let Some(tape) = tapes.pop() {
                let mut reader = Reader::new(tape);
                let number = reader.number(&domain);
                assert!(domain.contains(number), "{number} from {domain:?}");
                let bytes = buffer(&mut reader, &domain, rng.usize(..300));
                assert!(domain.contains_all(&bytes), "{:?}", reader.trace());
                let trace = reader.trace();
                tapes.extend(rng.bool().then(|| mutate(trace.tape(), trace, rng.u64(..))));
            }
        }
    }
}

#[test]
fn ranges_round_inwards() {
    for scalar in FLOATS {
        let domain = range(scalar, 0.1, 0.3);
        for tape in tapes(0).take(100) {
            assert!((0.1..=0.3).contains(&Reader::new(tape).number(&domain).to_f64()));
        }
    }
}

#[test]
fn bad_domains_say_why() {
    let error = |scalar, low: Number, high: Number| {
        Domain::new(scalar, Some((low, high)), &[]).unwrap_err().to_string()
    };
    assert_eq!(error(Scalar::I32, 2.into(), 1.into()), "the range [2, 1] is empty");
    assert_eq!(error(Scalar::U8, 0.into(), 256.into()), "256 does not fit in u8");
    assert_eq!(error(Scalar::U64, (-1).into(), 1.into()), "-1 does not fit in u64");
    assert_eq!(error(Scalar::I32, 0.5.into(), 1.into()), "0.5 does not fit in i32");
    assert_eq!(error(Scalar::F16, 0.into(), 1e6.into()), "1000000.0 does not fit in f16");
}

#[test]
fn a_trace_and_its_bytes_give_the_same_input() {
    let domain = range(Scalar::F32, -1.0, 1.0);
    let input = |tape| {
        let mut reader = Reader::new(tape);
        let len = size(&mut reader, 0, 500) as usize;
        let values = (reader.number(&domain), buffer(&mut reader, &domain, len));
        (values, reader.trace().tape())
    };
    for tape in tapes(2).take(200) {
        assert_eq!(Tape::from_bytes(&tape.to_bytes()), tape);
        let (values, explicit) = input(tape);
        assert_eq!(input(Tape::from_bytes(&explicit.to_bytes())).0, values);
    }
}

/// Committed corpora hold these bytes, so their meaning must not change.
#[test]
fn the_byte_format_is_stable() {
    let bytes =
        [&[0; 9][..], &[0, 0], &42u64.to_le_bytes(), &[1, 0], &7u64.to_le_bytes(), &[0; 16]];
    let mut reader = Reader::new(Tape::from_bytes(&bytes.concat()));
    assert_eq!(size(&mut reader, 0, 100), 42);
    assert_eq!(buffer(&mut reader, &range(Scalar::U8, 0, 9), 2)[..], [7, 7]);
}

/// Whether, for each of 20 seeds, one of the first 100 inputs is as `wanted`.
fn is_reached(wanted: impl Fn(&mut Reader) -> bool) -> bool {
    (0..20).all(|seed| tapes(seed).take(100).any(|tape| wanted(&mut Reader::new(tape))))
}

#[test]
fn sizes_reach_their_edges() {
    let n = |reader: &mut Reader| size(reader, 1, 100_000);
    assert!(is_reached(|it| n(it) == 1));
    assert!(is_reached(|it| n(it) == 100_000));
    assert!(is_reached(|it| matches!(n(it), n if n > 32 && n % 32 == 0 && n < 100_000)));
    assert!(is_reached(|it| matches!(n(it), n if n > 32 && n % 32 == 1)));
    assert!(is_reached(|it| matches!(n(it), n if n >= 128 && n.count_ones() == 1)));
    assert!(is_reached(|it| matches!((n(it), n(it)), (a, b) if a == b && a > 8 && a < 100_000)));
    assert!(is_reached(|it| matches!((n(it), n(it)), (a, b) if a < 10 && b > 65_535)));
    assert!(is_reached(|it| n(it) * n(it) > 1 << 32));
}

#[test]
fn data_reaches_its_edges() {
    let domain =
        Domain::new(Scalar::F32, Some(((-9).into(), 9.into())), &[f32::NAN.into()]).unwrap();
    let reaches = |wanted: fn(&[f32]) -> bool| {
        is_reached(|reader| wanted(buffer(reader, &domain, 200).elements()))
    };
    fn distinct(x: &[f32]) -> usize {
        x.iter().map(|x| x.to_bits()).collect::<HashSet<_>>().len()
    }
    assert!(reaches(|x| x.iter().all(|x| *x == 9.0)));
    assert!(reaches(|x| x.iter().all(|x| *x == -9.0)));
    assert!(reaches(|x| x.iter().all(|x| *x == 0.0)));
    assert!(reaches(|x| x.iter().all(|x| x.is_nan())));
    assert!(reaches(|x| x.contains(&9f32.next_down()) && x.iter().any(|x| x.fract() == 0.5)));
    assert!(reaches(|x| x.iter().any(|x| x.is_nan()) && distinct(x) > 100));
    assert!(reaches(|x| x.iter().all(|x| *x < 0.0) && distinct(x) > 100));
    assert!(reaches(|x| x.is_sorted() && distinct(x) > 100));
    assert!(reaches(|x| (2..6).contains(&distinct(x))));
}

#[test]
fn a_range_from_zero_has_no_negative_zero() {
    let domain = range(Scalar::F32, 0, 1);
    for tape in tapes(0).take(500) {
        let bytes = buffer(&mut Reader::new(tape), &domain, 50);
        assert!(bytes.elements::<f32>().iter().all(|x| x.is_sign_positive()));
    }
}

#[test]
fn a_kernels_constants_are_tried() {
    let constants: Constants = [768, 50_256].into_iter().map(Number::Int).collect();
    for seed in 0..20 {
        let readers = || tapes(seed).take(200).map(|tape| Reader::new(tape.favouring(&constants)));
        assert!(readers().any(|mut reader| size(&mut reader, 1, 5000) % 768 == 0));
        let tokens = range(Scalar::I32, 0, 60_000);
        assert!(
            readers()
                .any(|mut reader| buffer(&mut reader, &tokens, 9).elements().contains(&50_256))
        );
    }
}

/// The simplest failing input that each of 10 seeds shrinks to, which must be the same.
fn minimum<T: PartialEq + std::fmt::Debug>(failure: impl Fn(&mut Reader) -> Option<T>) -> T {
    let run = |tape: &Tape| {
        let mut reader = Reader::new(tape.clone());
        failure(&mut reader).map(|value| (value, reader.trace().clone()))
    };
    let mut minima: Vec<_> = (0..10)
        .map(|seed| {
            let (mut best, trace) = tapes(seed).take(5000).find_map(|tape| run(&tape)).unwrap();
            let mut attempts = 0;
            shrink(trace, &mut |tape| {
                attempts += 1;
                run(tape).map_or(Attempt::Differs, |(value, trace)| {
                    best = value;
                    Attempt::Fails(trace)
                })
            });
            assert!(attempts < 1000, "{attempts} attempts");
            best
        })
        .collect();
    minima.dedup();
    assert_eq!(minima.len(), 1, "{minima:?}");
    minima.remove(0)
}

#[test]
fn scalars_shrink_to_the_minimum() {
    let n = |reader: &mut Reader| size(reader, 1, 100_000);
    assert_eq!(minimum(|it| Some(n(it)).filter(|n| *n >= 12_345)), 12_345);
    assert_eq!(minimum(|it| Some(n(it)).filter(|n| *n > 256 && n % 256 != 0)), 257);
    assert_eq!(minimum(|it| Some(n(it)).filter(|n| n % 96 == 0)), 96);
    assert_eq!(minimum(|it| Some((n(it), n(it))).filter(|(a, b)| a == b && *a > 40)), (41, 41));
    assert_eq!(minimum(|it| Some(size(it, -1000, 1000)).filter(|n| *n < -70)), -71);
    let float = |it: &mut Reader| it.number(&range(Scalar::F32, -100, 100)).to_f64();
    assert_eq!(minimum(|it| Some(float(it)).filter(|x| *x > 41.5)), 42.0);
}

#[test]
fn data_shrinks_to_the_elements_that_matter() {
    let data = |reader: &mut Reader| {
        let len = size(reader, 1, 5000) as usize;
        buffer(reader, &range(Scalar::I32, 0, 1000), len).elements::<i32>().to_vec()
    };
    assert_eq!(minimum(|it| Some(data(it)).filter(|x| x.iter().any(|x| *x >= 777))), [777]);
    assert_eq!(minimum(|it| Some(data(it)).filter(|x| !x.is_sorted())), [1, 0]);
    let late = |x: &Vec<i32>| x.len() > 100 && x[100] > x[0];
    assert_eq!(minimum(|it| Some(data(it)).filter(late)), [vec![0; 100], vec![1]].concat());
}

#[test]
fn a_failing_row_moves_to_the_start() {
    let rows_until_failure = |reader: &mut Reader| {
        let rows = size(reader, 1, 200) as usize;
        let mut column = |width| buffer(reader, &range(Scalar::U8, 0, 9), width * rows);
        let (pairs, keys) = (column(2), column(1));
        let mut fails =
            pairs.chunks(2).zip(&keys[..]).map(|(pair, key)| pair == [3, 8] && *key == 5);
        fails.any(|fails| fails).then_some(rows)
    };
    assert_eq!(minimum(rows_until_failure), 1);
}

#[test]
fn a_compared_constant_goes_where_the_comparison_read() {
    let domain = Domain::default_for(Scalar::U8);
    let mut reader = Reader::new(Tape::default());
    let bytes = buffer(&mut reader, &domain, 8);
    let loads = vec![(BufferId(0), 4..8)];
    let comparison = Comparison { site: 0, scalar: Scalar::I32, operands: [0, 0x0403_0201], loads };
    let guesses = Solver { trace: reader.trace(), contents: &|_| Some(&bytes) }.solve(&comparison);
    assert_eq!(
        buffer(&mut Reader::new(guesses[0].tape.clone()), &domain, 8)[..],
        [0, 0, 0, 0, 1, 2, 3, 4]
    );
}

fn matches(got: f32, want: f32, tolerance: Tolerance) -> bool {
    // The second element keeps the two buffers from being equal bit for bit.
    let wanted = Wanted::Elements(Arc::new(Bytes::from_elements(&[want, 0.0])), tolerance);
    let got = Bytes::from_elements(&[got, -0.0]);
    let accepted = wanted.accepts(Scalar::F32, &got);
    assert_eq!(accepted, wanted.difference(Scalar::F32, &got).is_none());
    accepted
}

#[test]
fn floats_match_as_documented() {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    for tolerance in [Tolerance::EXACT, Tolerance::new(0.5, 1e30), Tolerance::ulps(u64::MAX)] {
        assert!(matches(-nan, nan, tolerance) && matches(inf, inf, tolerance));
        for (got, want) in [(nan, 1.0), (1.0, nan), (f32::MAX, inf), (inf, f32::MAX), (-inf, inf)] {
            assert!(!matches(got, want, tolerance), "{got} {want} {tolerance}");
        }
    }
    assert!(matches(10.75, 10.0, Tolerance::new(0.05, 0.25)));
    assert!(!matches(10.76, 10.0, Tolerance::new(0.05, 0.25)));
    let tiny = f32::from_bits(1);
    assert!(matches(-tiny, tiny, Tolerance::ulps(2)) && !matches(-tiny, tiny, Tolerance::ulps(1)));
}

#[test]
fn a_difference_names_the_first_worst_and_last() {
    let wanted = Wanted::Bounded(vec![(0.0, 1.0), (0.0, 1.0), (0.0, 0.1), (1e39, 0.0), (0.0, 1.0)]);
    let got = Bytes::from_elements(&[0.5, 3.0, 1.0, f32::INFINITY, 2.0]);
    let Difference { count, first, worst, last } = wanted.difference(Scalar::F32, &got).unwrap();
    assert_eq!((count, first.index, worst.index, last.index), (3, 1, 2, 4));
}
