//! The memory that a parent and its worker both map, and that the device reads and writes.
//!
//! It is divided into lanes, so that threads can fill and read theirs while another's script runs.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::AtomicU32;

pub(crate) const LANES: usize = 8;

/// Each lane ends in a host page that holds its [progress](Staging::progress).
pub(crate) const LANE_STRIDE: usize = 8 << 20;
pub(crate) const LANE_BYTES: usize = LANE_STRIDE - 4096;

/// A lane's progress before its script starts, and when it has. Each finished launch adds one.
pub(crate) const PREPARING: u32 = 0;
pub(crate) const STARTED: u32 = 1;

/// A file that lives in memory, and takes none until it is written.
pub(crate) fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: `name` is a C string.
    match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// The mapping. It lasts as long as the process.
pub(crate) struct Staging {
    pub file: File,
    start: *mut u8,
}

// SAFETY: the mapping belongs to no thread, and is reached only through raw pointers and atomics.
unsafe impl Send for Staging {}
// SAFETY: as above.
unsafe impl Sync for Staging {}

impl Staging {
    pub fn create() -> io::Result<Self> {
        let file = memory_file(c"warpcheck-staging")?;
        file.set_len((LANES * LANE_STRIDE) as u64)?;
        Self::map(file)
    }

    pub fn map(file: File) -> io::Result<Self> {
        let (size, access) = (LANES * LANE_STRIDE, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
        };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { file, start: start.cast() })
    }

    pub fn lane(&self, lane: usize) -> *mut u8 {
        assert!(lane < LANES);
        self.start.wrapping_add(lane * LANE_STRIDE)
    }

    /// How far the lane's script has come. The device writes it, so it is right after a fault too.
    pub fn progress(&self, lane: usize) -> &AtomicU32 {
        // SAFETY: the word is aligned, stays mapped, and is outside the bytes that lanes lend out.
        unsafe { AtomicU32::from_ptr(self.lane(lane).add(LANE_BYTES).cast()) }
    }
}
