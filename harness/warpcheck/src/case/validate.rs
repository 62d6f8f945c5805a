//! What the driver would refuse, and what it would accept but should not: arguments that do not
//! fit the kernel. Both are found before any back end runs.

use warpcheck_core::{Argument, Buffer, Dim3, Finding, Kind, Scalar};
use warpcheck_data::type_name;
use warpcheck_ptx::{Type, Variable};

use super::argument::{Class, fits};
use super::{Arg, Launch};
use crate::kernel::Kernel;
use crate::words::count;

const MAX_GRID: [u64; 3] = [(1 << 31) - 1, 65_535, 65_535];
const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
const MAX_THREADS: u64 = 1024;
/// A block of this many threads fits the register file even at the most registers a thread can have.
const ALWAYS_FITS: u64 = 256;

type Refusal = Box<Finding>;

pub(super) fn shape(kernel: &Kernel, launch: &Launch) -> Result<(), Refusal> {
    let refuse = |problem: String| {
        Finding::new(Kind::InvalidLaunch, format!("`{}` is launched with {problem}", kernel.title))
    };
    for (what, Dim3(extents), limits) in
        [("grid", launch.grid, MAX_GRID), ("block", launch.block, MAX_BLOCK)]
    {
        for ((axis, extent), limit) in ['x', 'y', 'z'].into_iter().zip(extents).zip(limits) {
            let finding = || refuse(format!("{what}.{axis} = {extent}"));
            if extent == 0 {
                let finding = finding().note(format!("the driver refuses an empty {what}"));
                return Err(finding.help("skip the launch when there is nothing to do").into());
            }
            if extent > limit {
                return Err(finding()
                    .note(format!("the limit of {what}.{axis} is {limit}"))
                    .into());
            }
        }
    }
    let (entry, threads) = (kernel.entry(), launch.block.count());
    let dim3 = |extents: [u32; 3]| Dim3(extents.map(u64::from));
    let bound = entry.max_block.map(|extents| dim3(extents).count());
    let shared = launch.shared.saturating_add(kernel.static_shared);
    let finding = if threads > MAX_THREADS {
        refuse(format!("blocks of {threads} threads")).note(format!("the limit is {MAX_THREADS}"))
    } else if let Some(bound) = bound.filter(|bound| threads > *bound) {
        refuse(format!("blocks of {threads} threads"))
            .note(format!("its `__launch_bounds__` (`.maxntid`) allow {bound}"))
    } else if let Some(required) = entry.required_block.map(dim3).filter(|it| *it != launch.block) {
        refuse(format!("blocks of {}", launch.block))
            .note(format!("it requires blocks of {required} (`.reqntid`)"))
    } else if shared > max_shared(kernel.architecture) {
        refuse(format!("shared memory of {shared} bytes"))
            .note(format!("{} are dynamic and {} static", launch.shared, kernel.static_shared))
            .note(format!(
                "sm_{} allows a block {}",
                kernel.architecture,
                max_shared(kernel.architecture)
            ))
    } else if threads > ALWAYS_FITS
        && let Some(registers) = kernel.registers()
        && threads > max_threads(registers)
    {
        let (target, most) = (&kernel.program.module.target, max_threads(registers));
        refuse(format!("blocks of {threads} threads, too many for its registers"))
            .note(format!("on {target} each thread takes {registers}, which allows {most} threads"))
            .help(format!("use smaller blocks, or give the kernel `__launch_bounds__({threads})`"))
    } else {
        return Ok(());
    };
    Err(finding.into())
}

/// The largest block of threads that take this many registers. Each quarter of a multiprocessor
/// has 16,384 for its own warps, and gives them out 8 to a thread at a time.
fn max_threads(registers: u32) -> u64 {
    let per_warp = 32 * u64::from(registers.max(1).next_multiple_of(8));
    4 * (16_384 / per_warp) * 32
}

/// The shared memory that one block can opt in to, by compute capability.
fn max_shared(architecture: u32) -> u64 {
    let kib = match architecture {
        ..70 => 48,
        70..75 => 96,
        75..80 => 64,
        80 | 87 => 163,
        90..120 => 227,
        _ => 99,
    };
    kib << 10
}

pub(super) fn arguments(
    kernel: &Kernel,
    args: Vec<Arg>,
    buffers: &[Buffer],
) -> Result<Vec<Argument>, Refusal> {
    let variables = &kernel.program.module.variables;
    let parameters = kernel.entry().parameters.iter().map(|id| &variables[id.index()]);
    let mismatch = |message: String| {
        let sizes: Vec<_> = parameters.clone().map(|it| it.size.to_string()).collect();
        let finding = Finding::new(Kind::ArgumentMismatch, message);
        Box::new(match sizes.len() {
            0 => finding,
            _ => finding.note(format!("its parameters' sizes in bytes: {}", sizes.join(", "))),
        })
    };
    if args.len() != parameters.len() {
        let (takes, given) = (count(parameters.len(), "argument"), args.len());
        return Err(mismatch(format!("`{}` takes {takes}, but is given {given}", kernel.title)));
    }
    let fit = |(position, (mut arg, parameter)): (usize, (Arg, &Variable))| {
        let Some(takes) = misfit(&arg, parameter) else {
            if let Class::Integer(value) = arg.class {
                arg.value.bytes = value.to_le_bytes()[..parameter.size as usize].to_vec();
            }
            return Ok(arg.value);
        };
        let (title, given) = (&kernel.title, describe(&arg, buffers));
        let position = position + 1;
        Err(mismatch(format!("argument {position} of `{title}` is {given}, but it takes {takes}")))
    };
    args.into_iter().zip(parameters.clone()).enumerate().map(fit).collect()
}

/// What the parameter takes, if that is not what `arg` is.
fn misfit(arg: &Arg, parameter: &Variable) -> Option<String> {
    let size = parameter.size as usize;
    // Untyped parameters, such as `.b32`, say nothing of what they hold.
    let takes_float = matches!(parameter.element, Type::F32 | Type::F64);
    let takes_integer = matches!(parameter.element, Type::U32 | Type::S32 | Type::U64 | Type::S64);
    let same_size = arg.value.bytes.len() == size;
    let suits = match arg.class {
        Class::Integer(value) => fits(value, size) && (!takes_float || value == 0),
        Class::Scalar(Scalar::F32 | Scalar::F64) => same_size && !takes_integer,
        Class::Scalar(_) | Class::Pointer => same_size && !takes_float,
        Class::Struct => same_size,
        Class::Overflowed(_) => false,
    };
    (!suits).then(|| match size {
        _ if takes_float => format!("an f{}", 8 * size),
        8 if takes_integer => "a pointer or an integer of 8 bytes".to_owned(),
        _ if takes_integer => format!("an integer of {size} bytes"),
        _ => count(size, "byte"),
    })
}

fn describe(arg: &Arg, buffers: &[Buffer]) -> String {
    let size = count(arg.value.bytes.len(), "byte");
    match (arg.class, arg.value.pointers.first()) {
        (Class::Scalar(scalar), _) => format!("of type {} ({size})", type_name(scalar)),
        (Class::Integer(value), _) => format!("the integer {value}"),
        (Class::Pointer, Some(to)) => format!("a pointer to `{}`", buffers[to.buffer.0].name),
        (Class::Pointer, None) => "a null pointer".to_owned(),
        (Class::Struct, _) => format!("a struct of {size}"),
        (Class::Overflowed(value), _) => format!("a struct whose `int` field cannot hold {value}"),
    }
}

pub(super) fn symbol(buffer: &Buffer, spelling: &str, size: u64) -> Result<(), Refusal> {
    if buffer.size() <= size {
        return Ok(());
    }
    let (name, bytes) = (&buffer.name, buffer.size());
    let message = format!("`{name}` has {bytes} bytes, but the variable `{spelling}` holds {size}");
    Err(Finding::new(Kind::ArgumentMismatch, message).about(&**name).into())
}
