//! Random programs that are free of races and of undefined values, so that each has one answer.
//!
//! A program is nested statements over six variables. Threads diverge on them freely. Where a warp
//! operation may appear, a register holds the mask of the lanes that will reach it, and barriers
//! appear only where the whole block will.

mod control;
mod cooperation;
mod straight;

use std::sync::Arc;

use warpcheck_core::Bytes;

use crate::Probe;
use crate::random::Random;

const VARIABLES: u64 = 6;
/// The `u64` of input, and the most threads in a grid.
const INPUTS: usize = 256;
/// Outputs that come before the threads' own, for atomics to gather in.
const TOTALS: usize = 4;

/// What may happen at a point of the program.
#[derive(Clone, Default)]
struct Place {
    depth: u32,
    /// The register with the mask of the lanes that get here, if that is known.
    mask: Option<String>,
    /// Whether the whole block gets here.
    uniform: bool,
    /// The labels that a thread may jump to: to break, to continue, or to return.
    escapes: Vec<String>,
}

/// Writes one function.
struct Writer<'a> {
    random: &'a mut Random,
    text: String,
    names: usize,
    /// How many of the program's functions it may call.
    callees: u64,
    is_kernel: bool,
}

pub fn generate(index: usize) -> Probe {
    let mut random = Random(index as u64);
    let callees = random.below(3);
    let mut ptx: String =
        (0..callees).map(|index| Writer::new(&mut random, index, false).function()).collect();
    ptx += &Writer::new(&mut random, callees, true).kernel();
    let (blocks, block) = (random.pick(&[1, 1, 2]), random.pick(&[32, 64, 128, 7, 48, 97]));
    let inputs: Vec<_> = (0..INPUTS).map(|_| random.bits()).collect();
    Probe {
        name: index.to_string(),
        ptx,
        blocks,
        block,
        inputs: Arc::new(Bytes::from_elements(&inputs)),
        outputs: TOTALS + blocks * block,
        uses_scratch: false,
        bound: None,
    }
}

impl<'a> Writer<'a> {
    fn new(random: &'a mut Random, callees: u64, is_kernel: bool) -> Self {
        Self { random, text: String::new(), names: 0, callees, is_kernel }
    }

    /// Writes statements, with a random variable for each `$`.
    fn emit(&mut self, statements: &str) {
        for character in statements.chars() {
            match character {
                '$' => self.text += &format!("%v{}", self.random.below(VARIABLES)),
                _ => self.text.push(character),
            }
        }
        self.text.push('\n');
    }

    fn emit_one_of(&mut self, choices: &[&str]) {
        let choice = self.random.pick(choices);
        self.emit(choice);
    }

    fn label(&mut self) -> String {
        self.names += 1;
        format!("L{}", self.names)
    }

    /// A register that nested statements leave alone.
    fn register(&mut self) -> String {
        let register = format!("%{}", self.label());
        self.emit(&format!(".reg .b32 {register};"));
        register
    }

    /// Declares what every function has, and fills its variables and array from `%v0` and `%v1`.
    fn locals(&mut self, first_two: &str) {
        self.emit(&format!(
            ".reg .b32 %v<{VARIABLES}>, %a, %b, %c; .reg .b64 %w, %z, %array; .reg .pred %p, %q;"
        ));
        self.emit(".reg .b16 %h, %k; .local .align 16 .b8 array[32]; mov.u64 %array, array;");
        self.emit(first_two);
        for index in 2..VARIABLES {
            let factor = self.random.bits() as u32 | 1;
            self.emit(&format!("mad.lo.u32 %a, %v{}, {factor}, %v{};", index - 1, index - 2));
            self.emit(&format!("shf.l.wrap.b32 %v{index}, %a, %a, 13;"));
        }
        self.emit(
            "st.local.v4.b32 [%array], {$, $, $, $}; st.local.v4.b32 [%array+16], {$, $, $, $};",
        );
    }

    /// Hashes the variables into `%a`.
    fn digest(&mut self) {
        self.emit("mov.b32 %a, %v0;");
        for index in 1..VARIABLES {
            self.emit(&format!(
                "shf.l.wrap.b32 %a, %a, %a, 7; mad.lo.u32 %a, %a, 0x01000193, %v{index};"
            ));
        }
    }

    /// A function of two values, which may call itself while the second has low bits to count down.
    ///
    /// Threads that enter together recurse together. ptxas 13.0 optimizes about one in a hundred
    /// programs with divergent recursion into code that faults or differs from its own at `-O0`.
    fn function(mut self) -> String {
        let name = format!("KERNEL_{}", self.callees);
        self.emit(&format!(
            ".func (.param .b32 result) {name}(.param .b32 first, .param .b32 second) {{"
        ));
        self.locals(".reg .b32 %levels; ld.param.b32 %v0, [first]; ld.param.b32 %v1, [second];");
        self.emit("and.b32 %levels, %v1, 3;");
        let end = self.label();
        let mut depth = 2;
        if self.random.one_in(2) {
            self.block(&Place { depth: 3, ..Place::default() });
            self.emit(&format!(
                "setp.eq.b32 %p, %levels, 0; @%p bra {end}; sub.u32 %b, %levels, 1;"
            ));
            self.call_with(&name, "");
            depth += 1;
        }
        self.block(&Place { depth, escapes: vec![end.clone()], ..Place::default() });
        self.emit(&format!("{end}:"));
        self.digest();
        self.emit("st.param.b32 [result], %a; ret; }");
        self.text
    }

    fn kernel(mut self) -> String {
        self.emit(Probe::ENTRY);
        self.locals("mad.wide.u32 %w, %thread, 8, %inputs; ld.global.v2.b32 {%v0, %v1}, [%w];");
        let mask = self.start_cooperation();
        let place = Place { mask: Some(mask), uniform: true, ..Place::default() };
        for _ in 0..3 {
            self.block(&place);
        }
        self.end_cooperation();
        // Nothing waits for a thread from here on, so it may leave early.
        let end = self.label();
        for half in [0, 4] {
            self.digest();
            self.emit(&format!(
                "mad.wide.u32 %w, %thread, 8, %outputs; st.global.b32 [%w+{}], %a;",
                8 * TOTALS + half
            ));
            if half == 0 {
                self.block(&Place { depth: 2, escapes: vec![end.clone()], ..Place::default() });
            }
        }
        self.emit(&format!("{end}: exit; }}"));
        self.text
    }

    fn block(&mut self, place: &Place) {
        for _ in 0..1 + self.random.below(4) {
            let may_nest = self.random.below(4) >= u64::from(place.depth);
            match (self.random.below(16), &place.mask) {
                (0..=2, _) if may_nest => self.conditional(place),
                (3..=4, _) if may_nest => self.repetition(place),
                (5, _) if may_nest => self.switch(place),
                (6, _) if self.callees > 0 => self.call(),
                (7..=9, Some(mask)) => self.warp_operation(mask),
                (7..=8, None) if !place.escapes.is_empty() => self.escape(place),
                (10..=11, _) if place.uniform => self.block_operation(),
                (12, _) if self.is_kernel => self.global_access(place),
                (13, _) => self.local_access(),
                _ => self.arithmetic(),
            }
        }
    }
}
