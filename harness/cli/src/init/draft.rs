//! Writes the draft of a manifest, and of its reference, for a signature.

use super::signature::{Parameter, Shape, Signature};
use super::usage::Kernel;

const DEFAULT_BLOCK: u64 = 256;
const SIZE_NAMES: [&str; 6] = ["n", "size", "len", "length", "count", "total"];
const WIDTH_NAMES: [&str; 6] = ["w", "width", "cols", "columns", "ncols", "nx"];
#[rustfmt::skip]
const PYTHON_KEYWORDS: [&str; 20] = [
    "and", "as", "assert", "async", "await", "def", "del", "elif", "except", "finally", "from",
    "global", "import", "in", "is", "lambda", "pass", "raise", "with", "yield",
];

/// The names that a draft refers to.
pub struct Names<'a> {
    pub source: &'a str,
    pub arch: Option<&'a str>,
    pub options: &'a [String],
    pub kernel: &'a str,
    pub reference: &'a str,
}

pub struct Draft<'a> {
    kernel: &'a Kernel<'a>,
    signature: &'a Signature,
    /// The scalars or vars that size the grid, along x and perhaps y.
    sizes: Vec<String>,
    vars: Vec<String>,
    /// Each entry of `args`: its name, the rest of its keys, and a comment.
    arguments: Vec<(String, String, &'static str)>,
    /// For each parameter, what the launch passes.
    passed: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn new(kernel: &'a Kernel, signature: &'a Signature) -> Self {
        let (sizes, vars, arguments, passed) = Default::default();
        let mut draft = Self { kernel, signature, sizes, vars, arguments, passed };
        draft.choose_sizes();
        for parameter in &signature.parameters {
            draft.declare(parameter);
        }
        draft
    }

    fn choose_sizes(&mut self) {
        let parameters = &self.signature.parameters;
        let integers = parameters.iter().filter(|parameter| parameter.is_integer_scalar());
        let mut names: Vec<_> = integers.map(|parameter| parameter.name.as_str()).collect();
        let is_planar = self.kernel.reads_special("%ctaid.y");
        let likely: &[_] = if is_planar { &WIDTH_NAMES } else { &SIZE_NAMES };
        names.sort_by_key(|name| {
            let name = name.to_lowercase();
            (!likely.contains(&name.as_str()), !name.starts_with("num") && !name.starts_with("n_"))
        });
        let has_arrays =
            parameters.iter().any(|parameter| matches!(parameter.shape, Shape::Array { .. }));
        let count = if is_planar { 2 } else { 1 };
        if names.len() >= count && !has_arrays {
            self.sizes = names[..count].iter().map(|&name| name.to_owned()).collect();
            return;
        }
        // A kernel that is told no size can only work on whole blocks.
        let name = self.fresh("n");
        let is_flat = |p: &Parameter| !matches!(p.shape, Shape::Array { dimensions: 2.., .. });
        if has_arrays {
            let most = if parameters.iter().all(is_flat) { 10_000 } else { 40 };
            self.vars.push(format!("{{ name = \"{name}\", range = [1, {most}] }}"));
        } else {
            let (blocks, each) = (self.fresh("blocks"), self.elements_per_block());
            self.vars.push(format!("{{ name = \"{blocks}\", range = [1, 8] }}"));
            self.vars.push(format!("{{ name = \"{name}\", value = \"{each} * {blocks}\" }}"));
        }
        self.sizes = vec![name; count];
    }

    /// `name`, changed if a parameter has it.
    fn fresh(&self, name: &str) -> String {
        let mut name = name.to_owned();
        while self.signature.parameters.iter().any(|parameter| parameter.name == name) {
            name.push('_');
        }
        name
    }

    fn declare(&mut self, parameter: &Parameter) {
        let Parameter { name, scalar, .. } = parameter;
        let range = match *scalar {
            "bool" => "values = [false, true]",
            _ if scalar.contains('f') => "range = [-1, 1]",
            _ if parameter.shape != Shape::Scalar => "range = [0, 100]",
            _ if !self.sizes.contains(name) => "range = [1, 8]",
            _ if self.sizes.len() > 1 || matches!(*scalar, "i8" | "u8") => "range = [1, 100]",
            _ => "range = [1, 10000]",
        };
        let buffer = |len: String, role: &str| match role {
            "in" => format!("len = \"{len}\", {range}"),
            "out" => format!("len = \"{len}\", role = \"out\""),
            _ => format!("len = \"{len}\", {range}, role = \"{role}\""),
        };
        let (keys, passed) = match parameter.shape {
            Shape::Scalar => (range.to_owned(), quoted(name)),
            Shape::Struct(members) => return self.declare_struct(parameter, members),
            Shape::Buffer { role, lanes } => {
                let lanes = if lanes > 1 { format!("{lanes} * ") } else { String::new() };
                (buffer(lanes + &self.sizes.join(" * "), role), quoted(name))
            }
            Shape::Array { role, dimensions, is_column_major } => {
                let shape = vec![self.sizes[0].as_str(); dimensions];
                let len = if shape.is_empty() { "1".to_owned() } else { shape.join(" * ") };
                (buffer(len.clone(), role), numba_array(parameter, &len, &shape, is_column_major))
            }
        };
        let comment = if parameter.is_guess { "  # the type is a guess" } else { "" };
        self.arguments.push((name.clone(), format!("type = \"{scalar}\", {keys}"), comment));
        self.passed.push(passed);
    }

    fn declare_struct(&mut self, parameter: &Parameter, members: u64) {
        let names: Vec<_> =
            (0..members).map(|at| self.fresh(&format!("{}_{at}", parameter.name))).collect();
        let keys = format!("type = \"{}\", value = 0", parameter.scalar);
        let comment = "  # stands for a member of a struct";
        self.arguments.extend(names.iter().map(|name| (name.clone(), keys.clone(), comment)));
        let names: Vec<_> = names.iter().map(|name| quoted(name)).collect();
        self.passed.push(format!("[{}]", names.join(", ")));
    }

    fn block(&self) -> [u64; 2] {
        let function = self.kernel.function;
        let most = function.max_block.map_or(DEFAULT_BLOCK, |most| most[0].into());
        match function.required_block {
            Some([x, y, _]) => [x.into(), y.into()],
            None if self.kernel.reads_special("%tid.y") => [16, 16],
            None => [
                self.kernel.block_stride().filter(|&x| x <= most).unwrap_or(most).clamp(1, 1024),
                1,
            ],
        }
    }

    fn elements_per_block(&self) -> u64 {
        let [threads, _] = self.block();
        let stride =
            self.kernel.block_stride().filter(|_| self.kernel.function.required_block.is_some());
        stride.unwrap_or(threads).max(1)
    }

    /// The keys that describe the launch. `shared` is what the compiler says of dynamic shared memory.
    fn launch(&self, kernel: &str, shared: Option<u64>) -> Vec<String> {
        let ([x, y], each) = (self.block(), self.elements_per_block());
        let mut lines = vec![format!("kernel = {}", quoted(kernel))];
        lines.push(match &self.sizes[..] {
            [width, height] => {
                format!("grid = [\"ceil_div({width}, {each})\", \"ceil_div({height}, {y})\"]")
            }
            sizes => format!("grid = \"ceil_div({}, {each})\"", sizes[0]),
        });
        lines.push(match self.kernel.function.required_block {
            Some(_) => "# `block` is left out, since the kernel's .reqntid gives it.".to_owned(),
            None if y > 1 => format!("block = [{x}, {y}]"),
            None => format!("block = {x}"),
        });
        if self.kernel.uses_dynamic_shared_memory() {
            lines.push(match shared {
                Some(bytes) => format!("shared = {bytes}"),
                None => format!(
                    "shared = {}  # a guess at the dynamic shared memory, in bytes",
                    8 * x * y
                ),
            });
        }
        lines
    }

    pub fn manifest(&self, names: &Names, shared: Option<u64>) -> String {
        let is_plain = |p: &Parameter| matches!(p.shape, Shape::Scalar | Shape::Buffer { .. });
        let is_plain = self.signature.hidden == 0 && self.signature.parameters.iter().all(is_plain);
        let mut lines = vec![
            "# A draft: make the launch and the lengths those of your host code. No value outside"
                .to_owned(),
            "# a `range` is ever drawn, so make each as wide as the kernel is meant to handle."
                .to_owned(),
            format!("source = {}", quoted(names.source)),
        ];
        lines.extend(names.arch.map(|arch| format!("arch = {}", quoted(arch))));
        if !names.options.is_empty() {
            lines.push(format!("options = {}", serde_json::Value::from(names.options)));
        }
        if is_plain {
            lines.extend(self.launch(names.kernel, shared));
        }
        lines.push(
            "\n# Fill in the reference and uncomment this. Until then, only the fault checks run."
                .into(),
        );
        lines.push(format!("# reference = {}", quoted(names.reference)));
        if !self.vars.is_empty() {
            lines.push("\n# Sizes that the kernel is not told directly.".into());
            lines.push(format!("vars = [{}]", self.vars.join(", ")));
        }
        lines.push("\n# One with `len` is a buffer. Its `role` is in (the default), out, inout or scratch.".into());
        lines.push("args = [".into());
        let entry = |(name, keys, comment): &(String, String, &str)| {
            format!("  {{ name = {}, {keys} }},{comment}", quoted(name))
        };
        lines.extend(self.arguments.iter().map(entry));
        lines.push("]".into());
        if !is_plain {
            lines.push("\n[[launches]]".into());
            lines.extend(self.launch(names.kernel, shared));
            lines.extend(self.launch_arguments());
        }
        lines.join("\n") + "\n"
    }

    fn launch_arguments(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.signature.parameters.iter().any(|p| matches!(p.shape, Shape::Array { .. })) {
            lines.push("# A Numba array is: two nulls, item count, item size, data, shape, strides in bytes.".into());
        }
        if self.signature.hidden > 0 {
            lines.push("# If Triton compiled for sizes that are multiples of 16, draw only those: value = \"16 * k\".".into());
        }
        lines.push("args = [".into());
        lines.extend(self.passed.iter().map(|passed| format!("  {passed},")));
        if self.signature.hidden > 0 {
            let nulls = "0, ".repeat(self.signature.hidden);
            lines.push(format!(
                "  {nulls} # Triton's hidden scratch pointers, which this kernel never reads"
            ));
        }
        lines.push("]".into());
        lines
    }

    pub fn reference(&self) -> String {
        let escape = |name: &str| {
            format!("{name}{}", if PYTHON_KEYWORDS.contains(&name) { "_" } else { "" })
        };
        let names: Vec<_> = self.arguments.iter().map(|(name, ..)| escape(name)).collect();
        let results = self.signature.parameters.iter().filter(|parameter| {
            matches!(parameter.shape, Shape::Buffer { role, .. } | Shape::Array { role, .. } if role != "in")
        });
        let hints: String =
            results.map(|result| format!("    # {}[:] = ...\n", escape(&result.name))).collect();
        format!(
            "def reference({}):\n    \
             \"\"\"Buffers are flat NumPy arrays, and scalars are numbers. Write the outputs in place.\"\"\"\n\
             {hints}    raise NotImplementedError(\"the reference is still to be filled in\")\n",
            names.join(", ")
        )
    }
}

fn numba_array(array: &Parameter, len: &str, shape: &[&str], is_column_major: bool) -> String {
    let bits: u32 = array.scalar.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8);
    let size = (bits / 8).to_string();
    let stride = |inner| quoted(&[&[size.as_str()], &shape[..inner]].concat().join(" * "));
    let mut strides: Vec<_> = (0..shape.len()).map(stride).collect();
    if !is_column_major {
        strides.reverse();
    }
    let head = ["0".into(), "0".into(), quoted(len), size, quoted(&array.name)];
    let fields = head.into_iter().chain(shape.iter().map(|extent| quoted(extent))).chain(strides);
    fields.collect::<Vec<_>>().join(", ")
}

/// `text` as a TOML string. JSON's escapes are all TOML's too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
