//! The small changes that can be made to one PTX instruction.

use std::fmt;

use serde::{Deserialize, Serialize};
use warpcheck_ptx::{Instruction, Operand, Type};

/// What a mutant changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// A comparison is reversed.
    Comparison,
    /// A comparison gains or loses its "or equal".
    Boundary,
    /// An integer grows by 1, or a float by a sixteenth.
    Constant,
    /// One arithmetic or logical operator becomes another.
    Operator,
    /// A barrier or a fence is dropped.
    Barrier,
    /// An atomic operation becomes a load and a store.
    Atomic,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Every change to `instruction`, which the PTX spells `text`, with the PTX that replaces it.
pub(super) fn changes(instruction: &Instruction, text: &str) -> Vec<(Change, String)> {
    let spelling = Spelling::of(instruction, text);
    let mut changes: Vec<_> =
        constants(instruction, &spelling).map(|ptx| (Change::Constant, ptx)).collect();
    let mut add = |change, ptx: Option<String>| changes.extend(ptx.map(|ptx| (change, ptx)));
    match spelling.opcode[0] {
        "setp" | "set" => {
            add(Change::Comparison, spelling.swap_modifier(OPPOSITES));
            add(Change::Boundary, spelling.swap_modifier(BOUNDARIES));
        }
        "bar" | "barrier" | "membar" | "fence" => add(Change::Barrier, dropped(&spelling)),
        "atom" | "red" => add(Change::Atomic, made_plain(&spelling)),
        _ => add(Change::Operator, other_operator(&spelling)),
    }
    changes
}

#[rustfmt::skip]
const OPPOSITES: &[[&str; 2]] = &[
    ["eq", "ne"], ["lt", "ge"], ["le", "gt"], ["lo", "hs"], ["ls", "hi"],
    ["equ", "neu"], ["ltu", "geu"], ["leu", "gtu"], ["num", "nan"],
];

const BOUNDARIES: &[[&str; 2]] =
    &[["lt", "le"], ["gt", "ge"], ["lo", "ls"], ["hi", "hs"], ["ltu", "leu"], ["gtu", "geu"]];

/// An instruction's text, in pieces.
#[derive(Clone)]
struct Spelling<'a> {
    /// Empty, or a predicate and a space.
    guard: &'a str,
    /// The name, and then each modifier.
    opcode: Vec<&'a str>,
    /// What lies between the commas. A vector is spread over several.
    operands: Vec<&'a str>,
}

impl<'a> Spelling<'a> {
    fn of(instruction: &'a Instruction, text: &'a str) -> Self {
        let guard_len = instruction.guard.and_then(|_| text.find(' ')).map_or(0, |space| space + 1);
        let (guard, rest) = text.split_at(guard_len);
        let operands =
            rest.strip_prefix(&*instruction.opcode).unwrap_or_default().trim_end_matches(';');
        let opcode = instruction.opcode.split('.').collect();
        Self { guard, opcode, operands: operands.split(',').map(str::trim).collect() }
    }

    fn has(&self, modifier: &str) -> bool {
        self.opcode[1..].contains(&modifier)
    }

    fn type_name(&self) -> &str {
        self.opcode[self.opcode.len() - 1]
    }

    fn swap_modifier(&self, pairs: &[[&'a str; 2]]) -> Option<String> {
        let mut swapped = self.clone();
        let modifier = swapped.opcode.get_mut(1)?;
        let &[a, b] = pairs.iter().find(|pair| pair.contains(modifier))?;
        *modifier = if *modifier == a { b } else { a };
        Some(swapped.to_string())
    }
}

impl fmt::Display for Spelling<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} {};", self.guard, self.opcode.join("."), self.operands.join(", "))
    }
}

/// One mutant for each literal that is a value, and not the number of a barrier or the like.
fn constants<'a>(
    instruction: &'a Instruction,
    spelling: &'a Spelling,
) -> impl Iterator<Item = String> {
    const COMPUTING: &[&str] = &[
        "add", "sub", "mul", "mad", "fma", "div", "rem", "min", "max", "and", "or", "xor", "shl",
        "shr", "bfe", "bfi", "setp", "set", "selp", "mov", "st", "atom", "red",
    ];
    let flat = spelling.operands.len() == instruction.operands.len();
    let operands =
        if flat && COMPUTING.contains(&spelling.opcode[0]) { &*instruction.operands } else { &[] };
    operands.iter().enumerate().filter_map(|(position, operand)| {
        let literal = nudged(operand, spelling.type_name())?;
        let mut changed = spelling.clone();
        changed.operands[position] = &literal;
        Some(changed.to_string())
    })
}

fn nudged(operand: &Operand, type_name: &str) -> Option<String> {
    // A sixteenth is more than any default tolerance. It would not change 0, infinity or NaN.
    let nudge = |x: f64| if x.is_normal() { x * (17.0 / 16.0) } else { 1.0 };
    match *operand {
        Operand::Integer(n) if type_name == "pred" => Some(u8::from(n == 0).to_string()),
        Operand::Integer(n) => Some((n.wrapping_add(1) as i64).to_string()),
        Operand::F32(bits) => {
            Some(format!("0f{:08X}", (nudge(f32::from_bits(bits).into()) as f32).to_bits()))
        }
        Operand::F64(bits) => Some(format!("0d{:016X}", nudge(f64::from_bits(bits)).to_bits())),
        _ => None,
    }
}

fn other_operator(spelling: &Spelling) -> Option<String> {
    let type_name = spelling.type_name();
    let float = type_name.starts_with('f') || type_name.starts_with("bf");
    let mut changed = spelling.clone();
    changed.opcode[0] = match spelling.opcode[0] {
        "add" => "sub",
        "sub" => "add",
        "mul" if float || spelling.has("lo") => "add",
        "div" if float => "mul",
        "div" => "rem",
        "rem" => "div",
        "min" => "max",
        "max" => "min",
        "and" | "xor" => "or",
        "or" => "and",
        "shl" => "shr",
        "shr" if type_name.starts_with('b') => "shl",
        "abs" => "neg",
        "neg" => "abs",
        "not" => "mov",
        "fma" | "mad" if !spelling.has("cc") && !spelling.has("relu") => {
            changed.operands.pop();
            "mul"
        }
        _ => return None,
    };
    if spelling.opcode[0] != "mad" {
        changed.opcode.retain(|modifier| !["lo", "approx", "full"].contains(modifier));
    }
    Some(changed.to_string())
}

/// A barrier that also reduces has a result, and cannot simply go.
fn dropped(spelling: &Spelling) -> Option<String> {
    (!spelling.has("red")).then(String::new)
}

/// The same update as a load, an operation and a store.
fn made_plain(spelling: &Spelling) -> Option<String> {
    let (result, operands) =
        spelling.operands.split_at_checked(usize::from(spelling.opcode[0] == "atom"))?;
    let (guard, ty) = (spelling.guard, spelling.type_name());
    let bits = format!("b{}", 8 * Type::from_name(ty)?.size());
    let in_space = spelling
        .opcode
        .iter()
        .find(|name| name.starts_with("global") || name.starts_with("shared"));
    let space = in_space.map_or(String::new(), |space| format!(".{space}"));
    let operation = ["add", "min", "max", "and", "or", "xor", "exch", "inc", "cas"];
    let update = match (operation.into_iter().find(|name| spelling.has(name))?, operands) {
        ("exch", [_, b]) => format!("mov.{bits} %new, {b};"),
        ("inc", [_, b]) => format!(
            "setp.ge.u32 %hit, %old, {b}; add.u32 %new, %old, 1; selp.b32 %new, 0, %new, %hit;"
        ),
        ("cas", [_, b, c]) => {
            format!("setp.eq.{ty} %hit, %old, {b}; selp.{ty} %new, {c}, %old, %hit;")
        }
        (operation, [_, b]) => format!("{operation}.{ty} %new, %old, {b};"),
        _ => return None,
    };
    let address = operands[0];
    let load = format!("{guard}ld{space}.{bits} %old, {address};");
    let store = format!("{guard}st{space}.{bits} {address}, %new;");
    let give = result.iter().find(|&&result| result != "_");
    let give = give.map_or(String::new(), |result| format!(" {guard}mov.{bits} {result}, %old;"));
    Some(format!("{{ .reg .{bits} %old, %new; .reg .pred %hit; {load} {update} {store}{give} }}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kernel(body: &str) -> String {
        let registers = ".reg .pred %p<3>; .reg .b32 %r<4>; .reg .f32 %f<4>; .reg .b64 %rd<2>;";
        format!(".version 9.0 .target sm_80 .entry k() {{ {registers} {body} }}")
    }

    /// Also checks that each of them parses.
    fn mutants_of(text: &str) -> Vec<String> {
        let module = warpcheck_ptx::parse(&kernel(text)).unwrap();
        let changes = changes(&module.functions[0].body.as_ref().unwrap().instructions[0], text);
        changes
            .into_iter()
            .map(|(_, ptx)| ptx)
            .inspect(|ptx| drop(warpcheck_ptx::parse(&kernel(ptx)).unwrap()))
            .collect()
    }

    #[test]
    fn a_comparison_is_reversed_and_its_boundary_and_constant_moved() {
        assert_eq!(
            mutants_of("@!%p2 setp.lt.s32 %p1, %r1, -1;"),
            [
                "@!%p2 setp.lt.s32 %p1, %r1, 0;",
                "@!%p2 setp.ge.s32 %p1, %r1, -1;",
                "@!%p2 setp.le.s32 %p1, %r1, -1;"
            ]
        );
        assert_eq!(mutants_of("setp.neu.f32 %p1, %f1, %f2;"), ["setp.equ.f32 %p1, %f1, %f2;"]);
    }

    #[test]
    fn a_new_operator_keeps_only_the_modifiers_that_it_takes() {
        assert_eq!(mutants_of("mul.lo.s32 %r1, %r2, %r3;"), ["add.s32 %r1, %r2, %r3;"]);
        assert_eq!(mutants_of("div.approx.ftz.f32 %f1, %f2, %f3;"), ["mul.ftz.f32 %f1, %f2, %f3;"]);
        assert_eq!(mutants_of("mad.lo.s32 %r1, %r2, %r3, %r1;"), ["mul.lo.s32 %r1, %r2, %r3;"]);
        assert!(mutants_of("mul.wide.s32 %rd1, %r2, %r3;").is_empty());
    }

    #[test]
    fn every_float_constant_changes() {
        assert_eq!(mutants_of("mov.f32 %f1, 0f41800000;"), ["mov.f32 %f1, 0f41880000;"]);
        assert_eq!(mutants_of("mov.f32 %f1, 0f00000000;"), ["mov.f32 %f1, 0f3F800000;"]);
        assert_eq!(mutants_of("mov.f32 %f1, 0fFF800000;"), ["mov.f32 %f1, 0f3F800000;"]);
    }

    #[test]
    fn a_barrier_is_dropped_unless_it_has_a_result() {
        assert_eq!(mutants_of("bar.sync 0;"), [""]);
        assert!(mutants_of("bar.red.popc.u32 %r1, 0, %p1;").is_empty());
    }

    #[test]
    fn an_atomic_becomes_a_load_and_a_store() {
        assert_eq!(
            mutants_of("@%p1 atom.shared.max.s32 %r1, [%r2+4], %r1;"),
            ["{ .reg .b32 %old, %new; .reg .pred %hit; @%p1 ld.shared.b32 %old, [%r2+4]; \
              max.s32 %new, %old, %r1; @%p1 st.shared.b32 [%r2+4], %new; @%p1 mov.b32 %r1, %old; }"]
        );
        for text in [
            "red.add.f32 [%rd1], %f1;",
            "atom.cas.b32 _, [%rd1], %r2, %r3;",
            "atom.inc.u32 %r1, [%rd1], %r2;",
        ] {
            assert_eq!(mutants_of(text).len(), 1, "{text}");
        }
    }
}
