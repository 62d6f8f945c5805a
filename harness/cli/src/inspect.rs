//! `warpcheck inspect`: lists kernels, their parameters and needs, and what the engine cannot run.

use std::process::ExitCode;

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use serde_json::{Value, json};
use warpcheck::Program;
use warpcheck_core::demangle;
use warpcheck_ptx::{Function, Space, Variable};

use crate::options::Source;
use crate::{Outcome, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For people
    Text,
    /// One line for each kernel
    Json,
}

pub fn run(Arguments { format, source }: Arguments) -> Outcome {
    let program = source.build()?;
    let kernels = source.kernels(&program)?.into_par_iter();
    let descriptions =
        kernels.map(|kernel| Summary::of(&program, kernel)).map(|summary| match format {
            Format::Text => summary.text(),
            Format::Json => summary.json().to_string(),
        });
    output::print(descriptions.collect::<Vec<_>>().join("\n").trim_end())?;
    Ok(ExitCode::SUCCESS)
}

struct Summary<'a> {
    kernel: &'a Function,
    parameters: Vec<&'a Variable>,
    /// What the kernel and its callees refer to.
    variables: Vec<&'a Variable>,
    /// For a kernel whose calls can nest without bound, the frame of each function.
    frames: Option<Vec<(String, u32)>>,
    unsupported: Vec<String>,
}

impl<'a> Summary<'a> {
    fn of(program: &'a Program, kernel: &'a Function) -> Self {
        let module = &program.module;
        let frames = program.frames.get(&kernel.name).map(|frames| {
            frames.bytes.iter().map(|(function, &bytes)| (demangle(function), bytes)).collect()
        });
        Self {
            kernel,
            parameters: kernel.parameters.iter().map(|id| &module.variables[id.index()]).collect(),
            variables: module
                .variables_of(kernel)
                .iter()
                .map(|id| &module.variables[id.index()])
                .collect(),
            frames,
            unsupported: warpcheck_engine::unsupported(program, &kernel.name),
        }
    }

    fn bytes_in(&self, space: Space) -> u64 {
        let variables = self.variables.iter().filter(|variable| variable.space == space);
        variables.fold(0, |sum, variable| sum.saturating_add(variable.size))
    }

    fn has_dynamic_shared(&self) -> bool {
        self.variables.iter().any(|variable| variable.space == Space::Shared && variable.is_extern)
    }

    /// The variables that a manifest's `symbol` can name.
    fn symbols(&self) -> impl Iterator<Item = &&Variable> {
        self.variables.iter().filter(|variable| {
            matches!(variable.space, Space::Global | Space::Const)
                && variable.owner.is_none()
                && !["$", "__unnamed_", "_ZTV"]
                    .iter()
                    .any(|generated| variable.name.starts_with(generated))
        })
    }

    fn json(&self) -> Value {
        let parameter = |it: &&Variable| json!({"type": type_of(it), "size": it.size});
        let symbol = |it: &&Variable| json!({"name": demangle(&it.name), "size": it.size});
        json!({
            "kernel": demangle(&self.kernel.name),
            "ptx_name": self.kernel.name,
            "parameters": Vec::from_iter(self.parameters.iter().map(parameter)),
            "required_block": self.kernel.required_block,
            "max_block": self.kernel.max_block,
            "shared": self.bytes_in(Space::Shared),
            "dynamic_shared": self.has_dynamic_shared(),
            "constant": self.bytes_in(Space::Const),
            "local": self.bytes_in(Space::Local),
            "frames": self.frames.clone().map(Value::from_iter),
            "symbols": Vec::from_iter(self.symbols().map(symbol)),
            "unsupported": self.unsupported,
        })
    }

    fn text(&self) -> String {
        let name = demangle(&self.kernel.name);
        let extents = |[x, y, z]: [u32; 3]| format!("({x},{y},{z})");
        let required =
            self.kernel.required_block.map(|block| format!("exactly {}", extents(block)));
        let most =
            self.kernel.max_block.map(|block| format!("at most the threads of {}", extents(block)));
        let dynamic = if self.has_dynamic_shared() { " and what the launch adds" } else { "" };
        let (shared, constant) = (self.bytes_in(Space::Shared), self.bytes_in(Space::Const));
        let symbols =
            self.symbols().map(|it| format!("{} ({} bytes)", demangle(&it.name), it.size));
        let rows = [
            ("PTX name", Some(self.kernel.name.clone()).filter(|ptx_name| *ptx_name != name)),
            (
                "parameters",
                list(self.parameters.iter().map(|it| type_of(it))).or(Some("none".into())),
            ),
            ("block", required.or(most)),
            ("shared", Some(format!("{shared} bytes{dynamic}"))),
            ("constant", (constant > 0).then(|| format!("{constant} bytes"))),
            ("symbols", list(symbols)),
            ("stack", Some(self.stack())),
            ("unsupported", list(self.unsupported.iter().cloned()).or(Some("nothing".into()))),
        ];
        let rows =
            rows.into_iter().filter_map(|(label, text)| Some(format!("  {label:<12} {}\n", text?)));
        format!("{name}\n{}", String::from_iter(rows))
    }

    fn stack(&self) -> String {
        let Some(frames) = &self.frames else {
            return format!("{} bytes of local arrays", self.bytes_in(Space::Local));
        };
        let frames = frames.iter().map(|(function, bytes)| format!("{function} {bytes}"));
        format!(
            "grows with the depth of calls; bytes in a frame: {}",
            list(frames).unwrap_or_default()
        )
    }
}

fn list(items: impl Iterator<Item = String>) -> Option<String> {
    Some(Vec::from_iter(items).join(", ")).filter(|text| !text.is_empty())
}

fn type_of(parameter: &Variable) -> String {
    if parameter.size == u64::from(parameter.element.size()) {
        format!("{:?}", parameter.element).to_lowercase()
    } else {
        format!("struct of {} bytes", parameter.size)
    }
}
