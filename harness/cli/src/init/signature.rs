//! A kernel's parameters as its author thinks of them, from its source and its PTX together.

use std::path::Path;

use warpcheck_ptx::{Type, Variable};

use super::spelling::{self, Spelling};
use super::usage::{Kernel, Usage};

pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// How many pointers the compiler added after them, as Triton does for its scratch memory.
    pub hidden: usize,
}

pub struct Parameter {
    pub name: String,
    /// The manifest's name for its type, or for its elements'.
    pub scalar: &'static str,
    /// Whether nothing spelled that type.
    pub is_guess: bool,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    /// A struct or a vector by value, as this many scalars.
    Struct(u64),
    /// A pointer to groups of `lanes` scalars.
    Buffer {
        role: &'static str,
        lanes: u32,
    },
    /// A Numba array, which the PTX has as five parameters and two for each dimension.
    Array {
        role: &'static str,
        dimensions: usize,
        is_column_major: bool,
    },
}

/// The position of the data pointer among the parameters of a Numba array.
const NUMBA_DATA: usize = 4;

impl Signature {
    pub fn of(kernel: &Kernel, source: &Path) -> Self {
        let variables: Vec<_> = kernel
            .function
            .parameters
            .iter()
            .map(|id| &kernel.module.variables[id.index()])
            .collect();
        let mangled = spelling::mangled_parameters(&kernel.function.name);
        let declared = declarations(kernel, source, variables.len());
        let spelled = mangled.as_ref().or(declared.as_ref()).into_iter().flatten();
        let mut spellings: Vec<_> = spelled.map(|text| Spelling::of(text)).collect();
        if spellings.iter().map(width).sum::<usize>() != variables.len() {
            spellings = vec![Spelling::default(); variables.len()];
        }

        // Where in the PTX each parameter is; for an array, where its data is.
        let positions = spellings.iter().scan(0, |start, spelling| {
            let position = *start + if spelling.dimensions.is_some() { NUMBA_DATA } else { 0 };
            *start += width(spelling);
            Some(position)
        });
        let mut placed: Vec<_> = positions.zip(&spellings).collect();
        let pointers = placed.iter().filter(|(_, spelling)| spelling.is_pointer).map(|&(at, _)| at);
        let usages = kernel.usages(&pointers.collect::<Vec<_>>());
        let is_hidden = |&&(at, spelling): &&(usize, &Spelling)| {
            variables[at].is_pointer && !usages[at].is_used && !spelling.is_pointer
        };
        let hidden = placed.iter().rev().take(2).take_while(is_hidden).count();
        placed.truncate(placed.len() - hidden);

        let names = names(kernel, declared, placed.len());
        let parameters = placed.into_iter().zip(names).map(|((at, spelling), name)| {
            Parameter::new(name, spelling, variables[at], usages[at], kernel)
        });
        Self { parameters: parameters.collect(), hidden }
    }
}

impl Parameter {
    fn new(
        name: String,
        spelling: &Spelling,
        variable: &Variable,
        usage: Usage,
        kernel: &Kernel,
    ) -> Self {
        let role = match (usage.loads, usage.stores) {
            _ if spelling.is_const => "in",
            (true, false) => "in",
            (false, true) => "out",
            _ => "inout",
        };
        let is_pointer = spelling.is_pointer || (usage.is_pointer && variable.element.size() == 8);
        let (shape, guess) = if let Some(dimensions) = spelling.dimensions {
            (Shape::Array { role, dimensions, is_column_major: spelling.is_column_major }, "u8")
        } else if is_pointer {
            let guess = guess(usage.element.unwrap_or(Type::F32), kernel.computes_with_floats());
            (Shape::Buffer { role, lanes: spelling.lanes.max(1) }, guess)
        } else if spelling.lanes > 1 {
            (Shape::Struct(spelling.lanes.into()), "")
        } else if spelling.scalar.is_none() && variable.size > variable.element.size().into() {
            let size = variable.align.clamp(1, 8);
            let member = ["u8", "u16", "u32", "u64"][size.ilog2() as usize];
            (Shape::Struct(variable.size / u64::from(size)), member)
        } else {
            (Shape::Scalar, guess(variable.element, false))
        };
        Self {
            name,
            scalar: spelling.scalar.unwrap_or(guess),
            is_guess: spelling.scalar.is_none(),
            shape,
        }
    }

    pub fn is_integer_scalar(&self) -> bool {
        self.shape == Shape::Scalar && self.scalar.starts_with(['i', 'u'])
    }
}

/// How many PTX parameters it takes.
fn width(spelling: &Spelling) -> usize {
    spelling.dimensions.map_or(1, |dimensions| NUMBA_DATA + 1 + 2 * dimensions)
}

fn guess(ty: Type, prefers_float: bool) -> &'static str {
    let is_float = matches!(ty, Type::F16 | Type::F32 | Type::F64)
        || (prefers_float && matches!(ty, Type::B16 | Type::B32 | Type::B64));
    match (ty.size(), is_float) {
        (1, _) => "u8",
        (2, true) => "f16",
        (2, false) => "i16",
        (4, true) => "f32",
        (4, false) => "i32",
        (_, true) => "f64",
        (_, false) => "i64",
    }
}

/// The kernel's name with no namespace or template arguments.
pub fn bare_name(ptx_name: &str) -> String {
    let name = warpcheck_core::demangle(ptx_name);
    let qualified = name.split('<').next().unwrap_or_default();
    qualified.rsplit("::").next().unwrap_or_default().to_owned()
}

/// The text of the file that the kernel's line information names.
fn original_source(kernel: &Kernel) -> Option<String> {
    let locations = kernel.body.instructions.iter().filter_map(|instruction| instruction.location);
    let mut locations = locations.map(|id| &kernel.module.locations[id.index()]);
    read(Path::new(&*locations.find(|location| location.inlined_at.is_none())?.file))
}

fn read(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The kernel's `count` parameter declarations, if its C++ source is at hand.
fn declarations(kernel: &Kernel, source: &Path, count: usize) -> Option<Vec<String>> {
    let name = bare_name(&kernel.function.name);
    let texts = read(source).into_iter().chain(original_source(kernel));
    let mut overloads = texts.flat_map(|text| spelling::cuda_parameters(&text, &name));
    // A definition comes after its prototypes, and is likelier to name its parameters.
    overloads.rfind(|parameters| parameters.len() == count)
}

fn names(kernel: &Kernel, declared: Option<Vec<String>>, count: usize) -> Vec<String> {
    let in_cuda = |list: Vec<String>| {
        list.iter()
            .map(|text| spelling::declared_name(text).unwrap_or_default().to_owned())
            .collect()
    };
    let in_python = || {
        spelling::python_parameters(&original_source(kernel)?, &bare_name(&kernel.function.name))
    };
    let found =
        declared.map(in_cuda).or_else(in_python).filter(|names: &Vec<_>| names.len() == count);
    let found = found.unwrap_or_else(|| vec![String::new(); count]);
    let or_position =
        |(at, name): (usize, String)| if name.is_empty() { format!("arg{at}") } else { name };
    found.into_iter().enumerate().map(or_position).collect()
}
