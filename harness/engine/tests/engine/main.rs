//! Tests of the engine on PTX written here, with no compiler. The suite in `cases/` covers what
//! compilers emit.

mod behaviour;
mod races;
mod tensor;

use std::sync::Arc;

use warpcheck_core::{
    Argument, Buffer, BufferId, Bytes, Contents, Dim3, Element, Launch, Plan, Pointer, Program,
    Role, Scalar, Step,
};

/// A kernel `k` around `body`, which finds its buffers in `%b0`, `%b1` and so on, its thread and
/// block in `%t` and `%c`, and registers to use in `%p`, `%r` and `%rd`, numbered to 9.
fn program(buffers: usize, body: &str) -> Arc<Program> {
    let parameters =
        (0..buffers).map(|index| format!(".param .u64 p{index}")).collect::<Vec<_>>().join(", ");
    let loads: String =
        (0..buffers).map(|index| format!("ld.param.u64 %b{index}, [p{index}];\n")).collect();
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.entry k({parameters}) {{
        .reg .pred %p<10>; .reg .b32 %r<10>, %t, %c; .reg .b64 %rd<10>, %b<10>;
        {loads} mov.u32 %t, %tid.x; mov.u32 %c, %ctaid.x;\n{body}\nret;\n}}"
    );
    let module = warpcheck_ptx::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    Arc::new(Program::new(text, module, Default::default()))
}

/// A buffer of `len` words. They are zero, unless it is an output.
fn words(name: &str, len: usize, role: Role) -> Buffer {
    let contents = if role == Role::Out {
        Contents::Uninitialized
    } else {
        Contents::Bytes(Arc::new(Bytes::zeroed(4 * len)))
    };
    Buffer {
        name: name.into(),
        element: Element::Scalar(Scalar::U32),
        len: len as u64,
        role,
        contents,
        offset: 0,
        symbol: None,
    }
}

/// A launch of `k` on the first `buffers` buffers.
fn launch(blocks: u64, threads: u64, buffers: usize) -> Step {
    let argument = |id| Argument {
        bytes: vec![0; 8],
        pointers: vec![Pointer { at: 0, buffer: BufferId(id), offset: 0 }],
    };
    Step::Launch(Launch {
        kernel: "k".into(),
        grid: Dim3([blocks, 1, 1]),
        block: Dim3([threads, 1, 1]),
        shared: 0,
        cooperative: false,
        arguments: (0..buffers).map(argument).collect(),
    })
}

fn plan(blocks: u64, threads: u64, buffers: Vec<Buffer>) -> Plan {
    Plan { steps: vec![launch(blocks, threads, buffers.len())], buffers, ..Plan::default() }
}
