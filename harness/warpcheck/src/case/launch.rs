//! Launching kernels.

use std::sync::Arc;

use warpcheck_core::{Dim3, Step};

use super::{Arg, Args, Case, Stop, or_stop, validate};
use crate::kernel::Kernel;

/// The size of a grid or a block: an integer, or a tuple or array of two or three.
pub trait Extent {
    /// The extents along x, y and z.
    fn dim3(self) -> Dim3;
}

impl Extent for Dim3 {
    fn dim3(self) -> Dim3 {
        self
    }
}

macro_rules! extents {
    ($($type:ty),*) => {$(
        impl Extent for $type {
            fn dim3(self) -> Dim3 {
                // A negative size becomes a huge one, as in C.
                Dim3([self as u64, 1, 1])
            }
        }
    )*};
}

extents!(i32, i64, u32, u64, usize);

impl<X: Extent, Y: Extent> Extent for (X, Y) {
    fn dim3(self) -> Dim3 {
        (self.0, self.1, 1).dim3()
    }
}

impl<X: Extent, Y: Extent, Z: Extent> Extent for (X, Y, Z) {
    fn dim3(self) -> Dim3 {
        Dim3([self.0.dim3(), self.1.dim3(), self.2.dim3()].map(Dim3::count))
    }
}

impl<T: Extent> Extent for [T; 2] {
    fn dim3(self) -> Dim3 {
        <(T, T)>::from(self).dim3()
    }
}

impl<T: Extent> Extent for [T; 3] {
    fn dim3(self) -> Dim3 {
        <(T, T, T)>::from(self).dim3()
    }
}

/// A kernel and the shape of its launch, for [`Case::launch_with`].
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    kernel: &'a str,
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    pub(super) shared: u64,
    cooperative: bool,
}

impl<'a> Launch<'a> {
    /// `kernel<<<grid, block>>>`. The name is as the source or the PTX spells it, such as
    /// `reduce<float, 256>`, and `*` in it matches any text.
    pub fn new(kernel: &'a str, grid: impl Extent, block: impl Extent) -> Self {
        let (grid, block) = (grid.dim3(), block.dim3());
        Self { kernel, grid, block, shared: 0, cooperative: false }
    }

    /// Gives each block this many bytes of dynamic shared memory.
    #[must_use]
    pub fn shared(self, bytes: usize) -> Self {
        Self { shared: bytes as u64, ..self }
    }

    /// Makes all blocks resident at once, so that the grid can synchronize.
    #[must_use]
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }
}

impl Case {
    /// `kernel<<<grid, block>>>(args)`
    pub fn launch(&mut self, kernel: &str, grid: impl Extent, block: impl Extent, args: impl Args) {
        self.launch_with(Launch::new(kernel, grid, block), args);
    }

    /// A launch with dynamic shared memory, or a cooperative one.
    pub fn launch_with(&mut self, launch: Launch, args: impl Args) {
        or_stop(self.record_launch(launch, args.into_args()));
    }

    fn record_launch(&mut self, launch: Launch, args: Vec<Arg>) -> Result<(), Stop> {
        self.settle_expectations();
        let kernel = self.kernel(launch.kernel, None)?;
        self.bind_symbols()?;
        let checked = validate::arguments(&kernel, args, &self.plan.buffers)
            .and_then(|arguments| validate::shape(&kernel, &launch).map(|()| arguments));
        let Launch { grid, block, shared, cooperative, .. } = launch;
        let arguments = checked.map_err(|mut finding| {
            finding.launch = Some(self.plan.launches().count());
            self.session.refused = Some((kernel.title.clone(), grid, block));
            self.refusal(*finding)
        })?;
        let kernel = Arc::clone(&kernel.name);
        let launch = warpcheck_core::Launch { kernel, grid, block, shared, cooperative, arguments };
        self.plan.steps.push(Step::Launch(launch));
        Ok(())
    }

    pub(crate) fn kernel(
        &mut self,
        spelling: &str,
        origin: Option<&str>,
    ) -> Result<Arc<Kernel>, Stop> {
        let kernel = self.session.variant.kernel(spelling, origin)?;
        let earlier = self.session.program.replace(Arc::clone(&kernel.program));
        match earlier {
            Some(earlier) if earlier.id != kernel.program.id => Err(Stop::Recompiled),
            _ => Ok(kernel),
        }
    }

    /// Symbols wait for a launch, which says what to instantiate and so what to compile.
    pub(super) fn bind_symbols(&mut self) -> Result<(), Stop> {
        for (id, spelling) in std::mem::take(&mut self.session.unbound_symbols) {
            let (name, size) = self.session.variant.symbol(&spelling)?;
            validate::symbol(&self.plan.buffers[id.0], &spelling, size)
                .map_err(|finding| self.refusal(*finding))?;
            self.plan.buffers[id.0].symbol = Some(name);
        }
        Ok(())
    }

    /// A launch that cannot be made leaves nothing to check, so a waiver drops the input.
    fn refusal(&mut self, finding: warpcheck_core::Finding) -> Stop {
        let waived = Stop::Rejected(format!("its launch is refused: {}", finding.message));
        self.raise_unless_waived(vec![finding]).err().unwrap_or(waived)
    }
}
