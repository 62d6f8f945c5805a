//! A generated kernel with its inputs, and how a back end runs it.

use std::sync::{Arc, LazyLock};

use warpcheck_core::{
    Argument, Backend, Buffer, BufferId, Bytes, Contents, Dim3, Element, Launch, Outcome, Plan,
    Pointer, Program, Request, Role, Scalar, StackFrames, Step,
};

use crate::bounds::Bound;
use crate::random::Random;

/// The bytes of scratch memory that each thread has to itself.
pub(crate) const CELL: usize = 128;

/// Ends a line that [`Probe::diverge`] may split.
pub(crate) const DIVISIBLE: &str = " // divisible";

/// The most threads that a probe with scratch memory has.
const MOST_CELLS: usize = 1024;

/// One kernel, which takes pointers to its inputs, its outputs and random bytes of scratch memory.
pub struct Probe {
    /// What its answer is filed under.
    pub name: String,
    /// The PTX of its entry `KERNEL`, and of functions whose names start with that word.
    pub(crate) ptx: String,
    pub(crate) blocks: usize,
    pub(crate) block: usize,
    /// Each input as a `u64` for each thread.
    pub(crate) inputs: Arc<Bytes>,
    /// How many `u64` it writes.
    pub(crate) outputs: usize,
    pub(crate) uses_scratch: bool,
    /// How far from the GPU's a result may be, if PTX does not define it exactly.
    pub(crate) bound: Option<Bound>,
}

impl Probe {
    /// The start of an entry, which loads the three pointers and the thread's index in the grid.
    pub(crate) const ENTRY: &str = "
.visible .entry KERNEL(.param .u64 inputs, .param .u64 outputs, .param .u64 scratch) {
.reg .b64 %inputs, %outputs, %scratch;
.reg .b32 %thread, %local_thread, %threads, %lane;
ld.param.u64 %inputs, [inputs];
ld.param.u64 %outputs, [outputs];
ld.param.u64 %scratch, [scratch];
mov.u32 %thread, %ctaid.x;
mov.u32 %threads, %ntid.x;
mov.u32 %local_thread, %tid.x;
mov.u32 %lane, %laneid;
mad.lo.u32 %thread, %thread, %threads, %local_thread;
";

    /// Makes every other warp run the instruction in two parts, which must change no result. Answers
    /// are recorded without this, because ptxas 13.0 miscompiles a guarded `set` to a float.
    pub fn diverge(&mut self) {
        let split = |line: &str| match line.strip_suffix(DIVISIBLE) {
            Some(line) => format!("@%first {line}\n@!%first {line}\n"),
            None => format!("{line}\n"),
        };
        self.ptx = self.ptx.lines().map(split).collect();
    }

    /// How many `u64` it writes.
    pub fn output_len(&self) -> usize {
        self.outputs
    }

    /// The inputs of the thread that writes this output.
    pub fn operands(&self, output: usize) -> Vec<u64> {
        let threads = self.blocks * self.block;
        self.inputs.elements().iter().skip(output % threads).step_by(threads).copied().collect()
    }

    fn plan(&self, kernel: String) -> Plan {
        static NOISE: LazyLock<Arc<Bytes>> = LazyLock::new(|| {
            let mut random = Random(0);
            let words: Vec<u64> = (0..MOST_CELLS * CELL / 8).map(|_| random.bits()).collect();
            Arc::new(Bytes::from_elements(&words))
        });
        let buffer = |name: &str, role, bytes: Arc<Bytes>| Buffer {
            name: name.into(),
            element: Element::Scalar(Scalar::U64),
            len: bytes.len() as u64 / 8,
            role,
            contents: Contents::Bytes(bytes),
            offset: 0,
            symbol: None,
        };
        let scratch = if self.uses_scratch { NOISE.clone() } else { Arc::new(Bytes::zeroed(8)) };
        let buffers = vec![
            buffer("inputs", Role::In, self.inputs.clone()),
            buffer("outputs", Role::InOut, Arc::new(Bytes::zeroed(8 * self.outputs))),
            buffer("scratch", Role::Scratch, scratch),
        ];
        let pointer = |index| Argument {
            bytes: vec![0; 8],
            pointers: vec![Pointer { at: 0, buffer: BufferId(index), offset: 0 }],
        };
        let launch = Launch {
            kernel: kernel.into(),
            grid: Dim3([self.blocks as u64, 1, 1]),
            block: Dim3([self.block as u64, 1, 1]),
            shared: 0,
            cooperative: false,
            arguments: (0..buffers.len()).map(pointer).collect(),
        };
        Plan { buffers, steps: vec![Step::Launch(launch)], stack: 4096, ..Plan::default() }
    }
}

fn kernel_name(index: usize) -> String {
    format!("probe{index}")
}

/// The PTX of a module that holds these probes.
pub fn module(probes: &[Probe]) -> String {
    let mut text = ".version 8.7\n.target sm_90a\n.address_size 64\n".to_owned();
    for (index, probe) in probes.iter().enumerate() {
        text +=
            &format!("\n// {}\n{}", probe.name, probe.ptx.replace("KERNEL", &kernel_name(index)));
    }
    text
}

/// Runs each probe, and gives its outputs or what went wrong with it. All probes are correct
/// programs, so any finding is a failure.
pub fn run_all<'a>(
    backend: &mut dyn Backend,
    probes: &'a [Probe],
) -> impl Iterator<Item = (&'a Probe, Result<Vec<u64>, String>)> {
    // The driver's time for a module grows with the square of its size if it has indirect calls.
    probes.chunks(10).flat_map(|probes| probes.iter().zip(run_module(backend, probes)))
}

fn run_module(backend: &mut dyn Backend, probes: &[Probe]) -> Vec<Result<Vec<u64>, String>> {
    let text = module(probes);
    let parsed = match warpcheck_ptx::parse(&text) {
        Ok(parsed) => parsed,
        Err(error) => return vec![Err(error.to_string()); probes.len()],
    };
    // Stack use is not under test, so frames count as empty and no compiler is needed.
    let frames = (0..probes.len()).map(|index| (kernel_name(index), StackFrames::default()));
    let program = Arc::new(Program::new(text, parsed, frames.collect()));
    let plans: Vec<_> =
        probes.iter().enumerate().map(|(index, probe)| probe.plan(kernel_name(index))).collect();
    let outcomes = backend.run_batch(&program, &Vec::from_iter(&plans), &Request::default());
    outcomes.into_iter().map(outputs).collect()
}

fn outputs(outcome: Outcome) -> Result<Vec<u64>, String> {
    match (outcome.findings.first(), outcome.unchecked, outcome.buffers) {
        (Some(finding), ..) => Err(format!("{finding:?}")),
        (_, Some(unchecked), _) => Err(unchecked.to_string()),
        (.., buffers) => Ok(buffers.ok_or("the run stopped early")?[1].elements().to_vec()),
    }
}
