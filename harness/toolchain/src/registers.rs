//! How many registers a kernel takes, which limits the size of its blocks.

use warpcheck_core::Program;
use warpcheck_ptx::{Module, Symbol};

use crate::Toolchain;
use crate::ptxas::number_before;

impl Toolchain {
    /// The registers of each thread of the kernel with this PTX name, on the PTX's own target.
    ///
    /// `None` if there is no ptxas that accepts the program. None is installed for this.
    pub fn registers(&self, program: &Program, kernel: &str) -> Option<u32> {
        let Program { text, module, .. } = program;
        // ptxas cannot leave out an entry whose address a variable holds.
        let relocations = module.variables.iter().flat_map(|variable| &variable.relocations);
        let held = relocations.filter_map(|relocation| match relocation.target {
            Symbol::Function(id) => Some(&module.functions[id.index()]).filter(|it| it.is_entry),
            Symbol::Variable(_) => None,
        });
        let others = held.map(|entry| entry.name.as_str()).filter(|&name| name != kernel);
        let entries: Vec<&str> = others.chain([kernel]).collect();
        let installed = Self { may_install: false, ..self.clone() };
        let report = installed.ptxas_report(text, &module.target, &entries).ok()?;
        let (_, own) = report.split_once(&format!("Compiling entry function '{kernel}'"))?;
        own.lines().find_map(|line| number_before(line, " registers"))
    }
}

/// The PTX with the `-maxrregcount` among `options` written into it, if there is one.
///
/// nvcc keeps that option for ptxas, so the PTX alone would assemble to more registers than the
/// user's own build does. A kernel's own bounds take precedence, as they do there.
pub(crate) fn with_register_limit(
    text: &str,
    module: &Module,
    options: &[String],
) -> Option<String> {
    let options = options.join(" ");
    let (_, rest) = options.rsplit_once("-maxrregcount")?;
    let limit: u32 = rest.trim_start_matches(['=', ' ']).split([' ', ',']).next()?.parse().ok()?;
    let entries = module.functions.iter().filter(|function| function.is_entry);
    let mut bodies: Vec<usize> = entries
        .filter(|entry| entry.max_block.or(entry.required_block).is_none())
        .filter_map(|entry| {
            let (header, _) =
                text[entry.span.start as usize..entry.span.end as usize].split_once('{')?;
            (!header.contains(".maxnreg")).then_some(entry.span.start as usize + header.len())
        })
        .collect();
    bodies.sort_unstable();
    let (mut limited, mut from) = (String::new(), 0);
    for body in bodies {
        limited += &format!("{}.maxnreg {limit} ", &text[from..body]);
        from = body;
    }
    Some(limited + &text[from..])
}
