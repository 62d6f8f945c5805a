//! A loaded module, with its kernels and variables.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr;

use cudarc::driver::result::{self, DriverError, module};
use cudarc::driver::sys::{
    self, CUdeviceptr, CUfunction, CUjit_option, CUmodule, CUresult, CUstream,
};

use crate::protocol::Failure;

const LOG_BYTES: usize = 4096;

pub(super) struct Module {
    handle: CUmodule,
    variables: HashMap<String, Variable>,
}

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub address: CUdeviceptr,
    pub size: usize,
    /// A copy of its initial value, in which the driver has filled in any addresses.
    pub initial: CUdeviceptr,
}

impl Module {
    pub fn load(ptx: String) -> Result<Self, Failure> {
        use CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (ptx, mut handle, mut log) = (c_string(&ptx), ptr::null_mut(), [0u8; LOG_BYTES]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] =
            [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES - 1)];
        // SAFETY: the text is a C string, and the log is as long as the second option says.
        let loaded = unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            sys::cuModuleLoadDataEx(&mut handle, ptx.as_ptr().cast(), 2, options, values)
        };
        loaded.result().map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default();
            Failure::Rejected(error.into(), log.to_string_lossy().into_owned())
        })?;
        Ok(Self { handle, variables: HashMap::new() })
    }

    pub fn unload(self) -> Result<(), DriverError> {
        // SAFETY: no script is running, and this consumes the only record of these handles.
        unsafe {
            self.variables.values().try_for_each(|variable| result::free_sync(variable.initial))?;
            module::unload(self.handle)
        }
    }

    pub fn kernel(&self, name: &str) -> Result<CUfunction, DriverError> {
        // SAFETY: the module is loaded.
        unsafe { module::get_function(self.handle, c_string(name)) }
    }

    /// `None` if the driver has optimized it away. It must be asked for before a kernel changes it.
    pub fn variable(
        &mut self,
        name: &str,
        stream: CUstream,
    ) -> Result<Option<Variable>, DriverError> {
        if let Some(&variable) = self.variables.get(name) {
            return Ok(Some(variable));
        }
        let (symbol, mut address, mut size) = (c_string(name), 0, 0);
        // SAFETY: the module is loaded, and the copy is within two allocations of `size` bytes.
        let initial = unsafe {
            match sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.handle, symbol.as_ptr()) {
                CUresult::CUDA_ERROR_NOT_FOUND => return Ok(None),
                found => found.result()?,
            }
            let initial = result::malloc_sync(size.max(1))?;
            result::memcpy_dtod_async(initial, address, size, stream)?;
            initial
        };
        let variable = Variable { address, size, initial };
        self.variables.insert(name.to_owned(), variable);
        Ok(Some(variable))
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("the parent sends no NUL")
}
