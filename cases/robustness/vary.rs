//! Changes to PTX that mostly keep to its grammar.

use std::ops::Range;

use fastrand::Rng;

/// Numbers at the edges of types, warps and objects.
pub const NUMBERS: [&str; 10] = [
    "0",
    "1",
    "-1",
    "31",
    "33",
    "1024",
    "2147483648",
    "4294967295",
    "18446744073709551615",
    "1e999",
];

const TYPES: [&str; 16] = [
    "b8", "b16", "b32", "b64", "u8", "u16", "u32", "u64", "s8", "s32", "s64", "f16", "f16x2",
    "f32", "f64", "pred",
];

/// Drops a line, copies one to another place, or replaces a word with another of its kind.
pub fn vary_code(code: &[u8], seed: u64) -> Vec<u8> {
    let rng = &mut Rng::with_seed(seed);
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%$_".contains(byte);
    let (to, replacement) = match rng.u8(..8) {
        0 => (stretch(code, rng, |&byte| byte != b'\n'), Vec::new()),
        1 | 2 => {
            let [to, from] = [(); 2].map(|()| stretch(code, rng, |&byte| byte != b'\n'));
            (to.start..to.start, [&code[from], b"\n"].concat())
        }
        _ => {
            let to = stretch(code, rng, is_in_word);
            let word = &code[to.clone()];
            let others = (0..32).map(|_| &code[stretch(code, rng, is_in_word)]);
            let class = |word: &[u8]| {
                word.first().map(|&it| if it.is_ascii_alphabetic() { b'a' } else { it })
            };
            let alike = { others }.find(|other| class(other) == class(word)).unwrap_or(word);
            let replacement = match word.first() {
                Some(b'0'..=b'9') => NUMBERS[rng.usize(..NUMBERS.len())].as_bytes(),
                _ if TYPES.iter().any(|it| it.as_bytes() == word) => {
                    TYPES[rng.usize(..TYPES.len())].as_bytes()
                }
                _ => alike,
            };
            (to, replacement.to_vec())
        }
    };
    [&code[..to.start], &replacement, &code[to.end..]].concat()
}

/// The longest run of `belongs` around a random place.
fn stretch(code: &[u8], rng: &mut Rng, belongs: impl Fn(&u8) -> bool) -> Range<usize> {
    let (before, after) = code.split_at(rng.usize(..=code.len()));
    before.len() - before.iter().rev().take_while(|it| belongs(it)).count()
        ..before.len() + after.iter().take_while(|it| belongs(it)).count()
}
