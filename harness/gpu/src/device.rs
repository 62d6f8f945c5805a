//! The GPU that was found, or why there is none.

use serde::{Deserialize, Serialize};

/// The GPU in use: the first that `CUDA_VISIBLE_DEVICES` leaves visible.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Such as `NVIDIA H100 80GB HBM3`.
    pub name: String,
    /// Such as `sm_90`.
    pub arch: String,
    /// The newest CUDA version that the driver supports, such as `13.0`.
    pub driver: String,
    /// Its memory, in bytes.
    pub memory: u64,
}

impl Device {
    /// Whether PTX for `target` can run here. One with a suffix, such as `sm_90a`, is not portable.
    pub fn supports(&self, target: &str) -> bool {
        let number = |arch: &str| arch.trim_matches(|it: char| !it.is_ascii_digit()).parse().ok();
        let (Some::<u32>(own), Some(wanted)) = (number(&self.arch), number(target)) else {
            return true;
        };
        match target.chars().last() {
            Some('a') => own == wanted,
            Some('f') => own >= wanted && own / 10 == wanted / 10,
            _ => own >= wanted,
        }
    }
}

/// Why no GPU can be used.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Unavailable {
    /// There is no `libcuda.so`, or only the toolkit's stub.
    #[error("no NVIDIA driver is installed")]
    NoDriver,
    /// The driver finds no device.
    #[error("the NVIDIA driver finds no GPU{}", hidden_by_environment())]
    NoDevice,
    /// There is a driver, but it does not work.
    #[error("the GPU cannot be used: {0}")]
    Broken(String),
}

impl Unavailable {
    /// Whether the machine simply has no GPU, rather than one that does not work.
    pub fn is_absent(&self) -> bool {
        !matches!(self, Self::Broken(_))
    }
}

fn hidden_by_environment() -> String {
    let visible = std::env::var("CUDA_VISIBLE_DEVICES");
    visible.map(|visible| format!(" with CUDA_VISIBLE_DEVICES={visible:?}")).unwrap_or_default()
}
