//! What a parent and its worker say to each other. Both are the same executable.

use std::io::{self, Read};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Device, Unavailable};

/// Makes the executable a worker. Its value is the descriptor of the staging memory.
pub(crate) const WORKER_VARIABLE: &str = "WARPCHECK_GPU_WORKER";

/// The unit in which device memory is mapped.
pub(crate) const PAGE: u64 = 2 << 20;

/// The addresses reserved for each slot. No 32-bit index reaches from one slot to the next.
pub(crate) const WINDOW: u64 = 64 << 30;

/// The device heap, and how many plans share it before the worker is replaced. Each has the
/// driver's default of 8 MiB, whatever those before it leaked.
pub(crate) const HEAP_PLANS: u32 = 64;
pub(crate) const HEAP_BYTES: usize = HEAP_PLANS as usize * (8 << 20);

/// A worker's first message.
pub(crate) type Greeting = Result<Device, Unavailable>;

/// Its answer to each [`Command`].
pub(crate) type Reply = Result<Timing, Failure>;

#[derive(Serialize, Deserialize)]
pub(crate) enum Command {
    Load { module: u64, ptx: String, uses_heap: bool },
    Unload { module: u64 },
    Run(Script),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Script {
    pub module: u64,
    /// The part of the staging memory that it uses.
    pub lane: usize,
    pub stack: u32,
    pub timed: bool,
    /// How many bytes each slot needs mapped.
    pub slots: Vec<u64>,
    pub kernels: Vec<String>,
    pub variables: Vec<Variable>,
    pub operations: Vec<Operation>,
}

/// A variable of the module.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub name: String,
    /// Whether a buffer is bound to it. The driver may have optimized any other away.
    pub required: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Operation {
    Copy(Transfer),
    /// Gives a variable its initial value again.
    Reset(usize),
    Launch(Launch),
}

/// Where device memory starts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Place {
    Slot(usize),
    /// An index into [`Script::variables`].
    Variable(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Transfer {
    pub direction: Direction,
    pub place: Place,
    pub offset: u64,
    /// Its offset in the lane.
    pub staged: usize,
    pub len: usize,
    /// Whether it is aligned to 16 bytes throughout, and may run together with its neighbours.
    pub mergeable: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Launch {
    /// An index into [`Script::kernels`].
    pub kernel: usize,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    pub cooperative: bool,
    /// The arguments, end to end.
    pub bytes: Vec<u8>,
    /// Where each of them starts.
    pub starts: Vec<usize>,
    /// The offsets among the bytes to which the address of a place is added.
    pub pointers: Vec<(usize, Place)>,
}

/// How long a plan took on the GPU.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// In its kernels, by device events.
    pub kernels: Duration,
    /// From the first copy to the device until the last copy back, with pinned host memory.
    pub with_copies: Duration,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// The context is lost.
    Fault(DriverError),
    /// The driver would not start the launch after those that finished.
    Refused(DriverError),
    /// The PTX did not load. The text is the driver's log.
    Rejected(DriverError, String),
    /// No launch is to blame. The text says what was being done.
    Unable(String, DriverError),
}

pub(crate) const UNSUPPORTED_PTX_VERSION: u32 = 222;

/// A `CUresult`, with the driver's words for it.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
#[error("error {code}, {text}")]
pub(crate) struct DriverError {
    pub code: u32,
    pub text: String,
}

/// A message, with its length before it.
pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(message, vec![0; 8]).expect("messages are plain data");
    let len = bytes.len() as u64 - 8;
    bytes[..8].copy_from_slice(&len.to_le_bytes());
    bytes
}

pub(crate) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut len = [0; 8];
    from.read_exact(&mut len)?;
    let mut bytes = vec![0; u64::from_le_bytes(len) as usize];
    from.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
