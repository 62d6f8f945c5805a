//! The process's one worker and its spare, which all threads share.
//!
//! A context costs hundreds of megabytes and a GPU runs one at a time, so more would gain nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crate::link::Link;
use crate::staging::{LANE_BYTES, LANES, Staging};
use crate::{Device, Unavailable};

/// The GPU, or why there is none. The first call starts the worker if there is a driver.
pub fn probe() -> Result<&'static Device, &'static Unavailable> {
    Pool::get().map(|pool| &pool.device)
}

pub(crate) struct Pool {
    pub device: Device,
    pub staging: Staging,
    lanes: [Mutex<()>; LANES],
    next_lane: AtomicUsize,
    workers: Mutex<Workers>,
}

pub(crate) struct Workers {
    active: Option<Link>,
    /// Started after the first fault: most runs have none, and shrinking one brings many.
    spare: Option<Link>,
}

/// The sole use of one lane of the staging memory.
pub(crate) struct Lane {
    pub index: usize,
    start: *mut u8,
    _lock: MutexGuard<'static, ()>,
}

impl Lane {
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the lock keeps other threads out. The device uses the lane only while its holder
        // waits for a script, which borrows the lane.
        unsafe { std::slice::from_raw_parts_mut(self.start, LANE_BYTES) }
    }
}

impl Pool {
    pub fn get() -> Result<&'static Self, &'static Unavailable> {
        static POOL: OnceLock<Result<Pool, Unavailable>> = OnceLock::new();
        POOL.get_or_init(Self::start).as_ref()
    }

    fn start() -> Result<Self, Unavailable> {
        // SAFETY: this loads the driver's library, whose initializers are safe to run.
        if !unsafe { cudarc::driver::sys::is_culib_present() } {
            return Err(Unavailable::NoDriver);
        }
        let staging = Staging::create().map_err(cannot_start)?;
        let (device, link) = start_worker(&staging)?;
        Ok(Self {
            device,
            staging,
            lanes: Default::default(),
            next_lane: AtomicUsize::new(0),
            workers: Mutex::new(Workers { active: Some(link), spare: None }),
        })
    }

    /// The first free lane, so that few need pinning, or else the next in turn.
    pub fn lane(&'static self) -> Lane {
        let free = (0..LANES).find_map(|index| Some((index, self.lanes[index].try_lock().ok()?)));
        let (index, _lock) = free.unwrap_or_else(|| {
            let index = self.next_lane.fetch_add(1, Ordering::Relaxed) % LANES;
            (index, self.lanes[index].lock().unwrap_or_else(PoisonError::into_inner))
        });
        Lane { index, start: self.staging.lane(index), _lock }
    }

    pub fn workers(&self) -> MutexGuard<'_, Workers> {
        self.workers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Workers {
    pub fn active(&mut self, staging: &Staging) -> Result<&mut Link, Unavailable> {
        let link = match self.active.take() {
            Some(link) => link,
            None => self.successor(staging)?,
        };
        Ok(self.active.insert(link))
    }

    /// Ends the active worker. The next script gets another.
    pub fn retire(&mut self) {
        self.active = None;
    }

    fn successor(&mut self, staging: &Staging) -> Result<Link, Unavailable> {
        // A spare fails to start where the device admits one process at a time.
        let spare = self.spare.take().and_then(|mut link| link.greeting().ok().map(|_| link));
        let link = spare.map_or_else(|| start_worker(staging).map(|(_, link)| link), Ok)?;
        self.spare = Link::spawn(staging).ok();
        Ok(link)
    }
}

fn start_worker(staging: &Staging) -> Result<(Device, Link), Unavailable> {
    let mut link = Link::spawn(staging).map_err(cannot_start)?;
    Ok((link.greeting()?, link))
}

fn cannot_start(error: std::io::Error) -> Unavailable {
    Unavailable::Broken(format!("cannot start a worker process: {error}"))
}
