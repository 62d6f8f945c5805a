//! The generic address space. Every object has a window of its own, far from the next, so an
//! overrun cannot land in a neighbour and an address names the object that it came from.
//!
//! | bits 61-62 | region | the rest |
//! | --- | --- | --- |
//! | 0 | none | null, host addresses, and functions |
//! | 1 | global, constant, kernel parameters | object (20 bits), offset (41) |
//! | 2 | local | frame (14 bits), window (10), offset (37) |
//! | 3 | shared | a 32-bit shared address |

use warpcheck_ptx::FunctionId;

pub const REGION_SHIFT: u32 = 61;
const OBJECT_SHIFT: u32 = 41;
const FRAME_SHIFT: u32 = 47;
const WINDOW_SHIFT: u32 = 37;
const FUNCTIONS: u64 = 0x0f00_0000_0000_0000;

pub const GLOBAL_OBJECTS: usize = 1 << (REGION_SHIFT - OBJECT_SHIFT);
pub const LOCAL_FRAMES: usize = 1 << (REGION_SHIFT - FRAME_SHIFT);
pub const LOCAL_WINDOWS: usize = 1 << (FRAME_SHIFT - WINDOW_SHIFT);

/// The generic address of shared address 0.
pub const SHARED_BASE: u64 = (Region::Shared as u64) << REGION_SHIFT | 1 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    None = 0,
    Global = 1,
    Local = 2,
    Shared = 3,
}

#[inline(always)]
pub fn region(address: u64) -> Region {
    match address >> REGION_SHIFT {
        1 => Region::Global,
        2 => Region::Local,
        3 => Region::Shared,
        _ => Region::None,
    }
}

/// Where a global object starts: near the middle of its window, but at no round distance from
/// any other, so that not even an index of 2^39 reaches one.
pub fn of_global(object: usize) -> u64 {
    let jitter = (object as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 46 << 21;
    ((Region::Global as u64) << REGION_SHIFT
        | (object as u64) << OBJECT_SHIFT
        | 3 << (OBJECT_SHIFT - 3))
        + jitter
}

#[inline(always)]
pub fn global_object(address: u64) -> usize {
    (address >> OBJECT_SHIFT) as usize % GLOBAL_OBJECTS
}

/// The address of byte 0 of a frame, seen through one of its windows.
#[inline(always)]
pub fn of_local(frame: usize, window: usize) -> u64 {
    let window = (window as u64) << WINDOW_SHIFT | 1 << (WINDOW_SHIFT - 1);
    (Region::Local as u64) << REGION_SHIFT | (frame as u64) << FRAME_SHIFT | window
}

/// The frame and the window of a local address.
#[inline(always)]
pub fn local_window(address: u64) -> (usize, usize) {
    (
        (address >> FRAME_SHIFT) as usize % LOCAL_FRAMES,
        (address >> WINDOW_SHIFT) as usize % LOCAL_WINDOWS,
    )
}

pub fn of_function(function: FunctionId) -> u64 {
    FUNCTIONS + (u64::from(function.0) << 8)
}
