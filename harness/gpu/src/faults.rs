//! Puts in plain words why a plan stopped, or could not start.

use std::time::Duration;

use warpcheck_core::{
    Buffer, Dim3, Finding, Kind, Launch, Outcome, Plan, Program, Site, Thread, Unchecked, demangle,
};
use warpcheck_ptx::Symbol;

use crate::Device;
use crate::link::{PATIENCE, Silence};
use crate::protocol::{DriverError, Failure, UNSUPPORTED_PTX_VERSION, WINDOW};
use crate::round::{Halt, Trouble};
use crate::unit::Unit;

/// The largest buffer that leaves a wide gap before the next slot.
const MAX_BUFFER: u64 = WINDOW - (4 << 30);

/// As many windows as fit, with room to spare, in a process's address space.
const MAX_BUFFERS: usize = 1024;

const OUT_OF_MEMORY: u32 = 2;
const ILLEGAL_ADDRESS: u32 = 700;
const ASSERT: u32 = 710;

/// Why a plan has no results.
pub(crate) enum Stop {
    Found(Box<Finding>),
    Unchecked(String),
}

impl Stop {
    pub fn outcome(self, printed: String) -> Box<Outcome> {
        let (findings, unchecked) = match self {
            Self::Found(finding) => (vec![*finding], None),
            Self::Unchecked(why) => (Vec::new(), Some(Unchecked::Backend(why))),
        };
        Box::new(Outcome { findings, unchecked, printed, ..Outcome::default() })
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Found(Box::new(finding))
    }
}

/// What keeps a plan from being sent to the device at all.
pub(crate) fn refuse(device: &Device, unit: &Unit, plan: &Plan) -> Option<Stop> {
    let Device { name, arch, memory, .. } = device;
    let target = &unit.program.module.target;
    let total = plan.buffers.iter().map(Buffer::size).fold(0, u64::saturating_add);
    let limit = if !device.supports(target) {
        format!("the PTX is for {target}, which the {name} ({arch}) cannot run: build for {arch}")
    } else if total > *memory {
        format!("out of memory: the buffers take {total} bytes, and the {name} has {memory}")
    } else if plan.buffers.iter().any(|buffer| buffer.size() > MAX_BUFFER) {
        format!("on the GPU, a buffer may take at most {} GiB", MAX_BUFFER >> 30)
    } else if plan.buffers.len() > MAX_BUFFERS {
        format!("on the GPU, a case may have at most {MAX_BUFFERS} buffers")
    } else {
        let mismatch = |message| Finding::new(Kind::ArgumentMismatch, message);
        let symbol = plan.buffers.iter().find_map(|it| symbol_mismatch(unit, it)).map(mismatch);
        let launch = || {
            plan.launches().enumerate().find_map(|(index, launch)| {
                Some(Finding { launch: Some(index), ..mismatch(launch_mismatch(unit, launch)?) })
            })
        };
        return symbol.or_else(launch).map(Stop::from);
    };
    Some(Stop::Unchecked(limit))
}

fn symbol_mismatch(unit: &Unit, buffer: &Buffer) -> Option<String> {
    let name = buffer.symbol.as_ref()?;
    let fits = unit.symbol(name).is_some_and(|(_, variable)| buffer.size() <= variable.size);
    (!fits).then(|| format!("no variable `{}` can hold `{}`", demangle(name), buffer.name))
}

fn launch_mismatch(unit: &Unit, launch: &Launch) -> Option<String> {
    let fits = unit.kernel(&launch.kernel).is_some_and(|(_, kernel)| {
        let variables = &unit.program.module.variables;
        let sizes = kernel.parameters.iter().map(|id| variables[id.index()].size);
        sizes.eq(launch.arguments.iter().map(|argument| argument.bytes.len() as u64))
    });
    (!fits).then(|| format!("no kernel `{}` takes these arguments", demangle(&launch.kernel)))
}

/// What was running when a round halted.
pub(crate) struct Context<'a> {
    pub device: &'a Device,
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub launch: Option<usize>,
    pub deadline: Duration,
}

impl Context<'_> {
    pub fn explain(&self, halt: &Halt) -> Stop {
        let launch = self.launch.and_then(|index| self.plan.launches().nth(index));
        let found = launch.and_then(|launch| self.blame(&demangle(&launch.kernel), halt));
        found.map_or_else(
            || self.blameless(&halt.trouble),
            |finding| Finding { launch: self.launch, ..finding }.into(),
        )
    }

    fn blame(&self, kernel: &str, halt: &Halt) -> Option<Finding> {
        match &halt.trouble {
            Trouble::Failed(Failure::Fault(error)) => self.fault(kernel, error, &halt.printed),
            Trouble::Failed(Failure::Refused(error)) => refusal(kernel, error),
            Trouble::Silent(Silence::Late) => {
                let message = format!("`{kernel}` was still running after {:?}", self.deadline);
                Some(
                    Finding::new(Kind::Hang, message)
                        .help("if it is only slow, raise the deadline"),
                )
            }
            _ => None,
        }
    }

    fn fault(&self, kernel: &str, error: &DriverError, printed: &str) -> Option<Finding> {
        let (kind, what) = match error.code {
            ILLEGAL_ADDRESS => (Kind::DeviceFault, "accesses an address that is not mapped"),
            702 => (Kind::Hang, "ran until the display's watchdog ended it"),
            ASSERT => (Kind::Trap, "fails an assertion"),
            714 => (Kind::DeviceFault, "overflows or corrupts its call stack"),
            715 => (Kind::DeviceFault, "runs a trap or an illegal instruction"),
            716 => (Kind::Misaligned, "accesses an address that is not a multiple of the size"),
            717 => (Kind::DeviceFault, "uses an address in the wrong state space"),
            718 => (Kind::DeviceFault, "jumps or calls to an address that holds no code"),
            719 => (Kind::DeviceFault, "runs a trap, or raises another exception"),
            _ => return None,
        };
        let finding =
            Finding::new(kind, format!("`{kernel}` {what}")).note(format!("driver: {error}"));
        Some(match error.code {
            ILLEGAL_ADDRESS => finding.note(
                "cause: an access outside a buffer or an array, a bad pointer, or a stack overflow",
            ),
            ASSERT => match printed.lines().find_map(Assertion::parse) {
                Some(assertion) => assertion.add_to(finding, self.program),
                None => finding,
            },
            _ => finding,
        })
    }

    fn blameless(&self, trouble: &Trouble) -> Stop {
        Stop::Unchecked(match trouble {
            Trouble::Unavailable(why) => why.to_string(),
            Trouble::Failed(Failure::Rejected(error, log))
                if error.code == UNSUPPORTED_PTX_VERSION =>
            {
                let (driver, (major, minor)) = (&self.device.driver, self.program.module.version);
                format!(
                    "the driver, which is for CUDA {driver}, is too old for PTX {major}.{minor}: \
                     update it, or use a compiler no newer than {driver}\n{log}"
                )
            }
            Trouble::Failed(Failure::Rejected(error, log)) => {
                format!("the driver cannot load the PTX ({error})\n{log}").trim_end().to_owned()
            }
            Trouble::Failed(Failure::Unable(what, error)) => format!("cannot {what}: {error}"),
            Trouble::Failed(Failure::Fault(error) | Failure::Refused(error)) => {
                format!("the GPU failed: {error}")
            }
            Trouble::Silent(Silence::Ended(how)) => how.clone(),
            Trouble::Silent(Silence::Late) => format!("the driver was silent for {PATIENCE:?}"),
            Trouble::SilentLoading(silence) => {
                let failure =
                    Finding::new(Kind::CompilerFailure, "the driver's PTX compiler failed");
                return Stop::from(match silence {
                    Silence::Ended(how) => failure.note(how),
                    Silence::Late => {
                        failure.note(format!("it was still running after {PATIENCE:?}"))
                    }
                });
            }
        })
    }
}

fn refusal(kernel: &str, error: &DriverError) -> Option<Finding> {
    let why = match error.code {
        OUT_OF_MEMORY => return None,
        701 => "a block of this size needs more registers than a multiprocessor has",
        720 => "its blocks cannot all be resident at once, as a cooperative launch needs",
        _ => "its grid, block or shared memory is outside the limits of the device or the kernel",
    };
    let message = format!("the driver will not launch `{kernel}`: {why}");
    Some(Finding::new(Kind::InvalidLaunch, message).note(format!("driver: {error}")))
}

/// What the driver prints for a failed assertion.
struct Assertion<'a> {
    file: &'a str,
    line: u32,
    thread: Thread,
    condition: &'a str,
}

impl<'a> Assertion<'a> {
    /// Reads ``a.cu:3: void k(): block: [0,0,0], thread: [1,0,0] Assertion `x` failed.``
    fn parse(text: &'a str) -> Option<Self> {
        let (position, rest) = text.split_once(": block: [")?;
        let (file, line) = position.split_once(": ")?.0.rsplit_once(':')?;
        let (block, rest) = rest.split_once("], thread: [")?;
        let (thread, rest) = rest.split_once("] Assertion `")?;
        let coordinates = |list: &str| {
            let numbers: Option<Vec<u64>> = list.split(',').map(|it| it.parse().ok()).collect();
            numbers?.try_into().ok().map(Dim3)
        };
        let thread = Thread { block: coordinates(block)?, thread: coordinates(thread)? };
        Some(Self { file, line: line.parse().ok()?, thread, condition: rest.rsplit_once('`')?.0 })
    }

    fn add_to(&self, finding: Finding, program: &Program) -> Finding {
        let label = format!("`{}` is false", self.condition);
        match self.site(program, &label) {
            Some(site) => finding.at(site),
            None => finding.note(format!("{}:{}: {label}", self.file, self.line)),
        }
    }

    /// The call of `__assertfail` on the assertion's line, without the callers that inlined it:
    /// which of them it was is unknown.
    fn site(&self, program: &Program, label: &str) -> Option<Site> {
        let functions = &program.module.functions;
        let is_handler = |symbol| matches!(symbol, Symbol::Function(id) if functions[id.index()].name == "__assertfail");
        functions.iter().find_map(|function| {
            let mut calls = (function.body.as_ref()?.instructions.iter())
                .filter(|it| it.symbols().any(is_handler));
            calls.find_map(|call| {
                let mut chain = program.source_chain(function, call).into_iter();
                let at = chain.find(|at| at.line == self.line && at.file.ends_with(self.file))?;
                let (ptx, thread) = (program.ptx_line(call), Some(self.thread));
                Some(Site { label: label.to_owned(), chain: vec![at], ptx, thread })
            })
        })
    }
}
