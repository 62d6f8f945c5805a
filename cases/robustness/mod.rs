//! Feeds arbitrary bytes to each of our own parsers, and to the engine. None may panic, hang or
//! take memory without bound. The fuzz targets and the seeded tests share these functions.

mod vary;

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use warpcheck::{Arg, Backends, Case, Check, Program, Report, Saved};
use warpcheck_core::{
    Argument, Backend, BufferId, Bytes, Contents, Dim3, Element, Plan, Pointer, Request, Role,
    Scalar, Step,
};
use warpcheck_engine::Engine;
use zip::write::SimpleFileOptions;

pub use vary::{NUMBERS, vary_code};

const STEPS: u64 = 20_000;

/// `copy(const unsigned* x, unsigned* y, int n)`. As PTX, it needs no compiler.
static COPY: LazyLock<Arc<Program>> =
    LazyLock::new(|| program(include_str!("copy.ptx").to_owned()).expect("valid PTX"));

fn program(text: String) -> Option<Arc<Program>> {
    let module = warpcheck_ptx::parse(&text).ok()?;
    Some(Arc::new(Program::new(text, module, BTreeMap::new())))
}

fn folder() -> std::path::PathBuf {
    warpcheck::source!("")
}

/// Runs a check for a moment, on `program` and never on a compiler.
fn run_briefly(check: Check, program: Arc<Program>) {
    let check = check.runs(2).step_budget(STEPS).memory_budget(1 << 16);
    assert_sound(&check.run_mutant(program));
}

/// A panic inside a case or a back end becomes a report.
fn assert_sound(report: &Report) {
    let text = report.render(warpcheck::Style::Plain);
    let culprit = report.message.as_ref().and_then(|it| Some(it.split_once(" panicked: ")?.0));
    assert!(
        !culprit.is_some_and(|it| it == "the case" || it.starts_with("the back end")),
        "{text}"
    );
}

/// Parses PTX, and decodes its kernels.
pub fn ptx(bytes: &[u8]) {
    if let Some(program) = program(String::from_utf8_lossy(bytes).into_owned()) {
        for entry in program.entries() {
            warpcheck_engine::unsupported(&program, &entry.name);
        }
    }
}

/// Runs the first kernel of some PTX, with a buffer for each parameter that could be a pointer.
pub fn engine(bytes: &[u8]) {
    let Some(program) = program(String::from_utf8_lossy(bytes).into_owned()) else { return };
    let Some(entry) = program.entries().next() else { return };
    let sizes = entry.parameters.iter().map(|id| program.module.variables[id.index()].size);
    let (name, sizes): (_, Vec<_>) = (entry.name.clone(), sizes.take(16).collect());
    for sampled in [false, true] {
        let request = Request { sampled, guided: true, step_budget: STEPS, ..Request::default() };
        let len = if sampled { 5 << 30 } else { 256 };
        Engine::new().run(&program, &plan(&name, &sizes, len), &request);
    }
    let case = move |case: &mut Case| {
        let argument = |size: &u64| match size {
            8 => Arg::from(&case.inout("buffer", 256, 0..=40u32)),
            4 => Arg::structure([case.value("number", 33..=80u32).into()]),
            _ => Arg::structure((0..*size.min(&64)).map(|_| 1u8.into())),
        };
        let arguments: Vec<_> = sizes.iter().map(argument).collect();
        case.launch_with(warpcheck::Launch::new(&name, 2, 40).shared(256), arguments);
    };
    run_briefly(Check::new("engine", "mutated.ptx", case), program);
}

/// For the ways that a fuzzer and a sample of blocks decode a kernel, which a brief check never uses.
fn plan(kernel: &str, sizes: &[u64], len: u64) -> Plan {
    let buffer = warpcheck_core::Buffer {
        name: "buffer".into(),
        element: Element::Scalar(Scalar::U32),
        len,
        role: Role::InOut,
        contents: Contents::Repeated(Arc::new(Bytes::from_elements(&[7u32, 0, 33, u32::MAX]))),
        offset: 0,
        symbol: None,
    };
    let argument = |&size: &u64| Argument {
        bytes: vec![u8::from(size != 8); size.min(64) as usize],
        pointers: Vec::from_iter((size == 8).then_some(Pointer {
            at: 0,
            buffer: BufferId(0),
            offset: 0,
        })),
    };
    let launch = warpcheck_core::Launch {
        kernel: kernel.into(),
        grid: Dim3([len / 128, 1, 1]),
        block: Dim3([40, 1, 1]),
        shared: 256,
        cooperative: false,
        arguments: sizes.iter().map(argument).collect(),
    };
    Plan { buffers: vec![buffer], steps: vec![Step::Launch(launch)], ..Plan::default() }
}

/// Reads a manifest, and draws and runs two of its inputs.
pub fn manifest(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let check = warpcheck::manifest::parse(folder().join("fuzzed.toml"), &text);
    // A reference is a program, and a fuzzer must not choose programs to run.
    if let Some(check) = check.ok().filter(|_| !text.contains("reference")) {
        run_briefly(check, Arc::clone(&COPY));
    }
}

/// Evaluates an expression, as an integer and with fractions.
pub fn expression(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).replace(['\'', '\n'], " ");
    let template = include_str!("expression.toml");
    for key in ["when = \"1\"", "abs = \"1\""] {
        manifest(template.replace(key, &key.replace("\"1\"", &format!("'{text}'"))).as_bytes());
    }
}

/// Reads a saved input, and replays it. Checksums would stop any change to an archive's members,
/// so bytes that are no archive are taken for the members: the header, a zero, and an array.
pub fn saved(bytes: &[u8]) {
    let archive = if bytes.starts_with(b"PK") { bytes.to_vec() } else { archive(bytes) };
    let Ok(saved) = Saved::from_bytes(Path::new("fuzzed.npz"), &archive) else { return };
    saved.manifest();
    let check = Check::new("copy", folder().join("copy.ptx"), copy).backends(Backends::Cpu);
    check.replay(&saved).iter().for_each(assert_sound);
}

fn archive(members: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::default());
    for (name, bytes) in ["warpcheck.json", "x.npy"].iter().zip(members.splitn(2, |it| *it == 0)) {
        zip.start_file(name, SimpleFileOptions::default()).expect("memory to write to");
        zip.write_all(bytes).expect("memory to write to");
    }
    zip.finish().expect("memory to write to").into_inner()
}

fn copy(case: &mut Case) {
    let n = case.size("n", 1..=100);
    let x = case.input("x", n, 0..=1000u32);
    let y = case.output::<u32>("y", n);
    case.launch("copy", n.div_ceil(32), 32, (&x, &y, n as i32));
    case.expect(&y, x.initial());
}
