//! Makes many small copies with one launch, since each call of the driver costs microseconds.

use cudarc::driver::result::{self, DriverError, module};
use cudarc::driver::sys::{self, CUdeviceptr, CUfunction, CUstream};

use crate::staging::LANE_STRIDE;

const PTX: &str = concat!(include_str!("mover.ptx"), "\0");
const THREADS: u32 = 512;

/// A longer copy is left to the device's copy engines.
pub(super) const MAX_BYTES: usize = 64 << 10;

/// A script's copies fit its lane, and only the two at its ends are shorter than a canary.
const CAPACITY: usize = LANE_STRIDE / 256;

/// The destination, the source and the length.
type Move = [u64; 3];

pub(super) struct Mover {
    kernel: CUfunction,
    /// Pinned memory that the kernel reads.
    table: &'static mut [Move],
    table_address: CUdeviceptr,
    /// The moves that have been added and not launched.
    pending: std::ops::Range<usize>,
}

impl Mover {
    pub fn new() -> Result<Self, DriverError> {
        let mut table_address = 0;
        // SAFETY: the text ends in a NUL. The table is zeroed before it is borrowed, and never freed.
        unsafe {
            let module = module::load_data(PTX.as_ptr().cast())?;
            let kernel = module::get_function(module, c"warpcheck_move".into())?;
            let bytes = CAPACITY * size_of::<Move>();
            let host = result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
            sys::cuMemHostGetDevicePointer_v2(&mut table_address, host, 0).result()?;
            host.write_bytes(0, bytes);
            let table = std::slice::from_raw_parts_mut(host.cast(), CAPACITY);
            Ok(Self { kernel, table, table_address, pending: 0..0 })
        }
    }

    /// Starts a script. The device must be idle.
    pub fn rewind(&mut self) {
        self.pending = 0..0;
    }

    pub fn add(&mut self, to: CUdeviceptr, from: CUdeviceptr, len: usize) {
        self.table[self.pending.end] = [to, from, len as u64];
        self.pending.end += 1;
    }

    /// Queues the moves added since the last call.
    pub fn launch(&mut self, stream: CUstream) -> Result<(), DriverError> {
        let (first, blocks) = (self.pending.start, self.pending.len() as u32);
        if blocks == 0 {
            return Ok(());
        }
        self.pending.start = self.pending.end;
        let mut table = self.table_address + (first * size_of::<Move>()) as u64;
        let arguments = &mut [(&raw mut table).cast()];
        // SAFETY: the kernel takes one pointer, and reads an entry for each block.
        unsafe {
            result::launch_kernel(
                self.kernel,
                (blocks, 1, 1),
                (THREADS, 1, 1),
                0,
                stream,
                arguments,
            )
        }
    }
}
