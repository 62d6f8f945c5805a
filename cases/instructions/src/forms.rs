//! Turns a file of instruction forms into probes. The README describes the notation.

use std::collections::HashMap;
use std::sync::Arc;

use warpcheck_core::Bytes;

use crate::bounds::Bound;
use crate::operands::{Operand, values};
use crate::probe::{CELL, DIVISIBLE, Probe};

/// Threads in a block: one warpgroup.
const BLOCK: usize = 128;

pub fn expand(file: &str) -> Vec<Probe> {
    let (mut probes, mut inputs) = (Vec::new(), HashMap::new());
    let mut threads = 0;
    for paragraph in file.split("\n\n") {
        let mut template = String::new();
        for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
            if let Some(count) = line.strip_prefix("threads ") {
                threads = count.parse().expect("a number of threads");
            } else if line.starts_with(' ') {
                template = template + line.trim() + "\n";
            } else {
                for name in alternatives(line) {
                    let kernel = Kernel::new(&name, &template, threads);
                    let fresh = || Arc::new(Bytes::from_elements(&values(&kernel.inputs, threads)));
                    let inputs =
                        inputs.entry((kernel.inputs.clone(), threads)).or_insert_with(fresh);
                    probes.push(kernel.into_probe(name, inputs.clone()));
                }
            }
        }
    }
    probes
}

/// Expands braces as a shell does.
fn alternatives(pattern: &str) -> Vec<String> {
    let Some((head, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
    let (choices, tail) = rest.split_once('}').expect("a closing brace");
    choices.split(',').flat_map(|choice| alternatives(&format!("{head}{choice}{tail}"))).collect()
}

/// A template, filled in for one form.
#[derive(Default)]
struct Kernel {
    threads: usize,
    body: String,
    inputs: Vec<Operand>,
    outputs: Vec<Operand>,
    /// The state space that the opcode names, with its dot.
    space: &'static str,
}

impl Kernel {
    fn new(name: &str, template: &str, threads: usize) -> Self {
        let mut words = name.split(' ');
        let opcode = words.next().unwrap_or_default();
        let space =
            [".shared", ".global", ".local"].into_iter().find(|space| opcode.contains(space));
        let space = space.or(template.starts_with("st.shared").then_some(".shared"));
        let mut kernel = Self { threads, space: space.unwrap_or_default(), ..Self::default() };
        let mut text = template.replace("OP", opcode).replace(".SPACE", kernel.space);
        for (index, word) in words.enumerate() {
            text = text.replace(&format!("#{}", index + 1), &punctuate(word));
        }
        let types: Vec<_> = opcode.split('.').filter(|word| is_type(word)).collect();
        for line in text.lines() {
            let line = kernel.allot_registers(line, &types);
            kernel.body += &match line.strip_prefix("@ ") {
                Some(line) => format!("{line}{DIVISIBLE}\n"),
                None => line + "\n",
            };
        }
        kernel
    }

    /// Replaces each placeholder with as many fresh registers as it stands for.
    fn allot_registers(&mut self, mut line: &str, types: &[&str]) -> String {
        let mut text = String::new();
        while let Some(start) = line.find(['$', '~', '=', '&']) {
            let (sigil, rest) = line[start..].split_at(1);
            let end =
                rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '*').unwrap_or(rest.len());
            let (name, count) = rest[..end].split_once('*').unwrap_or((&rest[..end], "1"));
            let name = ["T", "U", "V", "W"]
                .iter()
                .position(|&letter| letter == name)
                .map_or(name, |at| types[at]);
            let operand = Operand::named(name, matches!(sigil, "~" | "&"));
            let registers: Vec<_> =
                (0..count.parse().expect("a count")).map(|_| self.allot(sigil, operand)).collect();
            text = text + &line[..start] + &registers.join(", ");
            line = &rest[end..];
        }
        text + line
    }

    fn allot(&mut self, sigil: &str, operand: Operand) -> String {
        let (input, output) =
            (format!("%x{}", self.inputs.len()), format!("%y{}", self.outputs.len()));
        if sigil != "=" {
            self.inputs.push(operand);
        }
        if sigil == "&" {
            self.body.insert_str(0, &format!("mov.b32 {output}, {input};\n"));
        }
        if matches!(sigil, "$" | "~") {
            return input;
        }
        self.outputs.push(operand);
        output
    }

    fn into_probe(self, name: String, inputs: Arc<Bytes>) -> Probe {
        let uses_scratch = ["%cell", "%tile", "%block"].iter().any(|name| self.body.contains(name));
        let mut ptx = Probe::ENTRY.to_owned() + PROLOGUE;
        for (index, operand) in self.inputs.iter().enumerate() {
            let place = format!("[%inputs+{}]", 8 * self.threads * index);
            ptx += &match operand.register {
                1 => format!(
                    ".reg .pred %x{index};\nld.global.b32 %t0, {place};\nsetp.ne.b32 %x{index}, %t0, 0;\n"
                ),
                bits => {
                    format!(".reg .b{bits} %x{index};\nld.global.b{bits} %x{index}, {place};\n")
                }
            };
        }
        let mut stores = String::new();
        for (index, operand) in self.outputs.iter().enumerate() {
            let place = format!("[%outputs+{}]", 8 * self.threads * index);
            let (ty, store) = match operand.register {
                1 => ("pred".to_owned(), format!("@%y{index} st.global.b32 {place}, 1;\n")),
                bits => (format!("b{bits}"), format!("st.global.b{bits} {place}, %y{index};\n")),
            };
            ptx += &format!(".reg .{ty} %y{index};\n");
            stores += &store;
        }
        if uses_scratch {
            ptx += &cells(self.space);
        }
        Probe {
            bound: Bound::of(&name, self.outputs[0]),
            name,
            ptx: ptx + &self.body + &stores + "ret;\n}\n",
            blocks: self.threads / BLOCK,
            block: BLOCK,
            inputs,
            outputs: self.outputs.len() * self.threads,
            uses_scratch,
        }
    }
}

/// Commas and braces belong to [`alternatives`], so words spell them otherwise.
fn punctuate(word: &str) -> String {
    word.replace('/', ", ").replace('(', "{").replace(')', "}")
}

fn is_type(word: &str) -> bool {
    warpcheck_ptx::Type::from_name(word).is_some() || ["b1", "s4", "u4"].contains(&word)
}

/// `%first` holds for all lanes of even warps, and for a scattering of those of odd ones.
const PROLOGUE: &str = "\
.reg .b32 %t<8>;
.reg .b64 %d<4>;
.reg .pred %p<2>, %first;
mad.wide.u32 %inputs, %thread, 8, %inputs;
mad.wide.u32 %outputs, %thread, 8, %outputs;
mul.lo.u32 %t0, %thread, 0x9e3779b9;
shl.b32 %t1, %thread, 26;
and.b32 %t0, %t0, %t1;
setp.ge.s32 %first, %t0, 0;
";

/// Points `%cell` at the thread's random bytes in `space`, `%tile` at those of its warp, and
/// `%block` at those of its block. `%global` is its cell in global memory.
fn cells(space: &str) -> String {
    let mut ptx = format!(
        ".reg .b64 %global, %cell, %tile, %block;\nmad.wide.u32 %global, %thread, {CELL}, %scratch;\n"
    );
    ptx += &match space {
        ".shared" => format!(
            ".shared .align 1024 .b8 cells[{}];\nmov.u64 %cell, cells;\nmad.wide.u32 %cell, %local_thread, {CELL}, %cell;\n",
            CELL * BLOCK
        ),
        ".local" => format!(".local .align 16 .b8 cell[{CELL}];\nmov.u64 %cell, cell;\n"),
        _ => "mov.u64 %cell, %global;\n".to_owned(),
    };
    if matches!(space, ".shared" | ".local") {
        for offset in (0..CELL).step_by(16) {
            ptx += &format!("ld.global.v2.b64 {{%d0, %d1}}, [%global+{offset}];\n");
            ptx += &format!("st{space}.v2.b64 [%cell+{offset}], {{%d0, %d1}};\n");
        }
    }
    ptx + &format!(
        "mad.wide.s32 %tile, %lane, -{CELL}, %cell;\nmad.wide.s32 %block, %local_thread, -{CELL}, %cell;\nbar.sync 0;\n"
    )
}
