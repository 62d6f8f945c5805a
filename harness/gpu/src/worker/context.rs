//! The CUDA context, and all that the worker keeps in it.

use std::collections::HashMap;

use cudarc::driver::result::{self, DriverError, ctx, device, primary_ctx, stream};
use cudarc::driver::sys::{self, CUdevice_attribute, CUdeviceptr, CUlimit, CUresult, CUstream};

use super::modules::Module;
use super::mover::Mover;
use super::slots::Slots;
use super::unable;
use crate::protocol::{self, Failure, HEAP_BYTES};
use crate::staging::{LANE_STRIDE, LANES, Staging};
use crate::{Device, Unavailable};

/// The first driver with every call that the worker makes to run a plan.
const OLDEST_DRIVER: i32 = 11_070;

pub(super) struct Context {
    pub staging: Staging,
    pub stream: CUstream,
    pub slots: Slots,
    pub mover: Mover,
    pub modules: HashMap<u64, Module>,
    /// The device's address for each lane that has been pinned.
    lanes: [Option<CUdeviceptr>; LANES],
    has_heap: bool,
    /// The CUDA version of the driver, such as 13000.
    version: i32,
}

impl Context {
    pub fn start(staging: Staging) -> Result<(Device, Self), Unavailable> {
        let mut version = 0;
        // SAFETY: the pointer is to an integer.
        result::init().and_then(|()| unsafe { sys::cuDriverGetVersion(&mut version) }.result())?;
        let driver = format!("{}.{}", version / 1000, version % 1000 / 10);
        if version < OLDEST_DRIVER {
            let why = format!("the driver is for CUDA {driver}, and 11.7 or later is needed");
            return Err(Unavailable::Broken(why));
        }
        let ordinal = device::get(0)?;
        // SAFETY: the device came from the driver, and so does the context.
        let device = unsafe {
            use CUdevice_attribute::*;
            ctx::set_current(primary_ctx::retain(ordinal)?)?;
            let major =
                device::get_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor =
                device::get_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let (name, memory) = (device::get_name(ordinal)?, device::total_mem(ordinal)? as u64);
            Device { name, arch: format!("sm_{major}{minor}"), driver, memory }
        };
        let context = Self {
            staging,
            stream: stream::create(stream::StreamKind::NonBlocking)?,
            slots: Slots::new(ordinal),
            mover: Mover::new()?,
            modules: HashMap::new(),
            lanes: [None; LANES],
            has_heap: false,
            version,
        };
        Ok((device, context))
    }

    pub fn load(&mut self, key: u64, ptx: &str, uses_heap: bool) -> Result<(), Failure> {
        if uses_heap && !std::mem::replace(&mut self.has_heap, true) {
            ctx::set_limit(CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE, HEAP_BYTES)
                .map_err(unable("reserve the device heap"))?;
        }
        self.modules.insert(key, Module::load(ptx, self.version)?);
        Ok(())
    }

    pub fn unload(&mut self, key: u64) -> Result<(), Failure> {
        self.modules.remove(&key).map_or(Ok(()), Module::unload).map_err(unable("unload a module"))
    }

    /// The address at which the device sees a lane.
    pub fn pinned(&mut self, lane: usize) -> Result<CUdeviceptr, DriverError> {
        if let Some(address) = self.lanes[lane] {
            return Ok(address);
        }
        let (host, mut address) = (self.staging.lane(lane).cast(), 0);
        // SAFETY: the lane stays mapped until the process ends.
        unsafe {
            sys::cuMemHostRegister_v2(host, LANE_STRIDE, sys::CU_MEMHOSTREGISTER_DEVICEMAP)
                .result()?;
            sys::cuMemHostGetDevicePointer_v2(&mut address, host, 0).result()?;
        }
        Ok(*self.lanes[lane].insert(address))
    }
}

impl From<DriverError> for Unavailable {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::NoDriver,
            CUresult::CUDA_ERROR_NO_DEVICE => Self::NoDevice,
            _ => Self::Broken(protocol::DriverError::from(error).to_string()),
        }
    }
}
