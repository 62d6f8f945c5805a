//! How a family turns its cases into checks: of the correct kernels, and of their faulty twins.

use std::path::PathBuf;

use warpcheck::{Case, Check};

use crate::float::Float;
use crate::twin::Twin;

/// The compiler that the snapshots were made with.
pub const NVCC_VERSION: &str = "13.0.88";

/// A source file of kernels.
#[derive(Clone)]
pub struct Family {
    /// What the names of its checks start with.
    pub name: &'static str,
    pub source: PathBuf,
    /// Its kernel templates. Naming them all lets every check share one compile.
    pub templates: &'static [&'static str],
}

impl Family {
    /// A check that must pass.
    pub fn check(&self, name: &str, case: impl Fn(&mut Case) + Send + Sync + 'static) -> Check {
        let instances =
            self.templates.iter().flat_map(|name| [f32::instance(name), f64::instance(name)]);
        Check::new(format!("{}::{name}", self.name), &self.source, case)
            .compiler_version(NVCC_VERSION)
            .kernels(instances)
    }

    /// A check that must fail, once [`Twin`] has been told how.
    pub fn twin(
        &self,
        name: &'static str,
        case: impl Fn(&mut Case) + Send + Sync + 'static,
    ) -> Twin {
        Twin::new(self.clone(), name, case)
    }
}
