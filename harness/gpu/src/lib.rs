//! Runs warpcheck plans on a real GPU.
//!
//! A fault ruins a CUDA context for good, so the driver is only ever used in a worker process:
//! the current executable, started again. This side turns plans into scripts of copies and
//! launches, stages their data in memory that both processes map, and inspects what comes back.
//!
//! Every buffer lies between unmapped pages, with canaries in the slack that alignment leaves.
//! What that cannot see: a read within the slack, and any overrun of shared or local memory.

mod backend;
mod batch;
mod device;
mod faults;
mod image;
mod inspect;
mod layout;
mod link;
mod pool;
mod protocol;
mod round;
mod staging;
mod timing;
mod unit;
mod worker;

pub use backend::Gpu;
pub use device::{Device, Unavailable};
pub use pool::probe;
pub use protocol::Timing;
