//! A loaded module, with its kernels and variables.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_void};
use std::ptr;

use cudarc::driver::result::{self, DriverError, module};
use cudarc::driver::sys::{
    self, CUdeviceptr, CUfunction, CUjit_option, CUmodule, CUresult, CUstream,
};

use crate::protocol::{Failure, UNSUPPORTED_PTX_VERSION};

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
    /// Loads PTX on a driver for this CUDA version, such as 13000.
    ///
    /// Compilers stamp their own version on PTX that uses nothing new, so a version that the driver
    /// does not know is lowered. The driver still refuses any instruction that it lacks.
    pub fn load(ptx: &str, driver: i32) -> Result<Self, Failure> {
        let too_new = match Self::load_text(ptx) {
            Err(Failure::Rejected(error, _)) if error.code == UNSUPPORTED_PTX_VERSION => error,
            loaded => return loaded,
        };
        // CUDA 13.1 brought PTX 9.1, but some releases brought no new version.
        let (major, minor) = (driver / 1000 - 4, driver % 1000 / 10);
        for minor in (0..=minor).rev() {
            match Self::load_text(&with_version(ptx, &format!("{major}.{minor}"))) {
                Err(Failure::Rejected(error, _)) if error.code == UNSUPPORTED_PTX_VERSION => {}
                Err(Failure::Rejected(_, log)) => return Err(Failure::Rejected(too_new, log)),
                loaded => return loaded,
            }
        }
        Err(Failure::Rejected(too_new, String::new()))
    }

    fn load_text(ptx: &str) -> Result<Self, Failure> {
        use CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (ptx, mut handle, mut log) = (c_string(ptx), ptr::null_mut(), [0u8; LOG_BYTES]);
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

/// Replaces the number after each `.version`: a comment may come before the directive.
fn with_version(ptx: &str, version: &str) -> String {
    let mut parts = ptx.split(".version");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let number = part.trim_start_matches([' ', '\t']);
        match number.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.') {
            rest if rest.len() < number.len() => format!("{text}.version {version}{rest}"),
            _ => format!("{text}.version{part}"),
        }
    })
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("the parent sends no NUL")
}
