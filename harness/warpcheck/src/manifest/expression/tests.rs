use super::*;

/// Evaluates `text` with n=10 and zero=0.
fn evaluate_with(text: &str, division: Division) -> Result<Number, String> {
    let resolve = |name: &str| {
        ["n", "zero"].iter().position(|&known| known == name).ok_or(format!("unknown `{name}`"))
    };
    Expression::parse(text, Line(1), division, &resolve)
        .and_then(|expression| expression.number(&[Number::Int(10), Number::Int(0)]))
        .map_err(|problem| problem.message)
}

fn evaluate(text: &str) -> Result<Number, String> {
    evaluate_with(text, Division::Truncating)
}

#[test]
fn integers_follow_c() {
    for (text, want) in [
        ("1 + 2 * n - 3", 18),
        ("(1 + 2) * n", 30),
        ("n - 3 - 2", 5),
        ("100 / n / 5", 2),
        ("-n / 4", -2),
        ("-n % 4", -2),
        ("1 << 2 + 1", 8),
        ("n >> 1 < 6 == 1", 1),
        ("n >= 10 && n != 11 || zero", 1),
        ("!n", 0),
        ("ceil_div(n, 4) + ceil_div(8, 4) + ceil_div(zero, 4)", 5),
        ("ceil_div(-n, 4)", -2),
        ("min(n, 3, 7) + max(n, 3)", 13),
        ("next_pow2(n) + next_pow2(16) + next_pow2(zero)", 33),
        ("if(zero, n / zero, 7)", 7),
        ("zero && n / zero", 0),
        ("0xfe+1_000", 1254),
        ("18446744073709551615", u64::MAX.into()),
        ("-9223372036854775808", i64::MIN.into()),
    ] {
        assert_eq!(evaluate(text), Ok(Number::Int(want)), "{text}");
    }
}

#[test]
fn a_fraction_makes_the_result_a_float() {
    assert_eq!(evaluate("1e-1 * n"), Ok(Number::Float(1.0)));
    assert_eq!(evaluate("n / 4.0"), Ok(Number::Float(2.5)));
    assert_eq!(evaluate("sqrt(n - 1)"), Ok(Number::Float(3.0)));
    assert_eq!(evaluate("-inf"), Ok(Number::Float(f64::NEG_INFINITY)));
    assert_eq!(evaluate_with("n / 4", Division::Exact), Ok(Number::Float(2.5)));
}

#[test]
fn faults_name_their_cause() {
    for (text, want) in [
        ("n / zero", "division by zero in `n / zero` with n=10, zero=0"),
        ("1 << 64", "overflow past 64 bits in `1 << 64`"),
        ("n +", "in `n +`: expected a number, a name or `(` at the end"),
        ("n n", "in `n n`: expected an operator at `n`"),
        ("(n", "in `(n`: expected `)` at the end"),
        ("2n", "in `2n`: `2n` is not a number"),
        ("if(n, 1)", "in `if(n, 1)`: `if` takes 3 arguments, but has 2"),
        ("ceildiv(1)", "in `ceildiv(1)`: unknown function `ceildiv`; did you mean `ceil_div`?"),
    ] {
        assert_eq!(evaluate(text), Err(want.to_owned()));
    }
    assert!(evaluate(&"(".repeat(100)).unwrap_err().ends_with("nests more than 64 deep"));
    assert_eq!(evaluate(&["1"; 1000].join("+")), Ok(Number::Int(1000)));
    assert!(evaluate(&["1"; 1001].join("+")).unwrap_err().contains("2000 bytes long at most"));
}

#[test]
fn no_sequence_of_tokens_panics() {
    let tokens: Vec<_> =
        "n zero 0 1 64 0x 1e 1e308 . 18446744073709551615 nan inf + - * / % << >> \
                          < && ! ( ) ) , ceil_div( next_pow2( if( min( abs( é"
            .split_whitespace()
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = || (0..random.usize(1..7)).map(|_| *random.choice(&tokens).unwrap()).collect();
    let valid = (0..50_000).map(|_| text()).filter(|text: &String| evaluate(text).is_ok()).count();
    assert!(valid > 1000, "only {valid} were valid");
}
