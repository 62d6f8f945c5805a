//! A short way to write and run plans over `kernels.cu`.

use std::sync::{Arc, LazyLock};

use bytemuck::Pod;
use warpcheck_core::{
    Argument, Backend, Buffer, BufferId, Bytes, Contents, Dim3, Element, Kind, Launch, Outcome,
    Plan, Pointer, Program, Request, Role, Step,
};
use warpcheck_gpu::Gpu;
use warpcheck_toolchain::{Build, Toolchain, find_kernel};

pub static PROGRAM: LazyLock<Arc<Program>> = LazyLock::new(|| {
    let build = Build {
        kernels: vec!["instance<3>".into()],
        frames_arch: Some(gpu().device().arch.clone()),
        ..Build::new(crate::folder().join("kernels.cu"))
    };
    Toolchain::from_env().build(&build).unwrap()
});

pub fn gpu() -> Gpu {
    Gpu::new().unwrap()
}

pub fn value<T: Pod>(value: T) -> Argument {
    Argument { bytes: bytemuck::bytes_of(&value).into(), pointers: Vec::new() }
}

pub fn pointer(buffer: BufferId) -> Argument {
    Argument { pointers: vec![Pointer { at: 0, buffer, offset: 0 }], ..value(0u64) }
}

#[derive(Default)]
pub struct Draft {
    pub plan: Plan,
}

impl Draft {
    pub fn buffer<T: Pod>(&mut self, name: &str, role: Role, contents: &[T]) -> BufferId {
        self.plan.buffers.push(Buffer {
            name: name.into(),
            element: Element::Struct(size_of::<T>()),
            len: contents.len() as u64,
            role,
            contents: Contents::Bytes(Arc::new(Bytes::from_elements(contents))),
            offset: 0,
            symbol: None,
        });
        BufferId(self.plan.buffers.len() - 1)
    }

    pub fn output<T: Pod>(&mut self, name: &str, len: usize) -> BufferId {
        let id = self.buffer::<T>(name, Role::Out, &[]);
        let buffer = &mut self.plan.buffers[id.0];
        (buffer.len, buffer.contents) = (len as u64, Contents::Uninitialized);
        id
    }

    /// Adds a launch of one thread.
    pub fn launch(&mut self, kernel: &str, arguments: impl Into<Vec<Argument>>) -> &mut Launch {
        self.plan.steps.push(Step::Launch(Launch {
            kernel: find_kernel(&PROGRAM, kernel).unwrap().name.as_str().into(),
            grid: Dim3([1; 3]),
            block: Dim3([1; 3]),
            shared: 0,
            cooperative: false,
            arguments: arguments.into(),
        }));
        let Some(Step::Launch(launch)) = self.plan.steps.last_mut() else { unreachable!() };
        launch
    }

    pub fn store(&mut self, buffer: BufferId, index: i64, stored: i32) -> &mut Launch {
        self.launch("store", [pointer(buffer), value(index), value(stored)])
    }

    pub fn copy(&mut self, bytes: usize, shift: i32, from: BufferId, to: BufferId) {
        let arguments = [value(bytes as i32), value(shift), pointer(from), pointer(to)];
        self.launch("copy", arguments).block = Dim3([256, 1, 1]);
    }

    pub fn run(&self) -> Outcome {
        gpu().run(&PROGRAM, &self.plan, &Request::default())
    }
}

/// A buffer's contents, after a run that found nothing.
#[track_caller]
pub fn contents<T: Pod>(outcome: &Outcome, buffer: BufferId) -> &[T] {
    assert!(outcome.findings.is_empty() && outcome.unchecked.is_none(), "{outcome:?}");
    outcome.buffers.as_ref().unwrap()[buffer.0].elements()
}

/// The kind and the launch of the only finding.
#[track_caller]
pub fn blame(outcome: &Outcome) -> (Kind, Option<usize>) {
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    (finding.kind, finding.launch)
}
