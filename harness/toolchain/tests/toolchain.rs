//! The toolchain, with the real compiler and with stand-ins that misbehave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use warpcheck_core::{Kind, Program};
use warpcheck_toolchain::{Build, Error, Toolchain, find_kernel, find_symbol, is_system_source};

const EMPTY_KERNEL: &str = ".version 9.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n";

/// A folder of sources with a cache of its own.
struct Project {
    folder: TempDir,
    toolchain: Toolchain,
}

impl Project {
    fn new() -> Self {
        let folder = TempDir::with_prefix("a café ").unwrap();
        let toolchain = Toolchain { cache: folder.path().join("cache"), ..Toolchain::from_env() };
        Self { folder, toolchain }
    }

    /// With the real compiler, behind a script that counts its runs.
    fn with_nvcc() -> Self {
        let nvcc = Toolchain::from_env().compiler().unwrap().path;
        let ptxas = nvcc.with_file_name("ptxas");
        let project = Self::with_stand_in(&format!("exec '{}' \"$@\"", nvcc.display()));
        std::os::unix::fs::symlink(ptxas, project.folder.path().join("ptxas")).unwrap();
        project
    }

    fn with_stand_in(body: &str) -> Self {
        let mut project = Self::new();
        project.toolchain.nvcc = Some(project.script("nvcc", body));
        project
    }

    fn script(&self, name: &str, body: &str) -> PathBuf {
        let text = self.write("script", &format!("#!/bin/sh\necho >> \"$0.runs\"\n{body}\n"));
        let path = self.folder.path().join(name);
        // Another process writes it: a file that a test's fork still holds open cannot be run.
        assert!(std::process::Command::new("cp").arg(text).arg(&path).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn runs(&self, script: &str) -> usize {
        fs::read(self.folder.path().join(format!("{script}.runs"))).map_or(0, |runs| runs.len())
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }
}

fn kernel(program: &Program, spelling: &str) -> String {
    find_kernel(program, spelling).map_or_else(|error| error.to_string(), |it| it.name.clone())
}

#[test]
fn kernels_and_symbols_are_found_as_the_source_spells_them() {
    let project = Project::with_nvcc();
    let source = project.write(
        "$(touch pwned), names.cu",
        "\u{feff}__constant__ float taps[4];\r
         namespace ns { static __device__ int hidden[3];
                        __global__ void k(int *y) { *y = hidden[*y]++; } }
         template <class T, unsigned N> __global__ void reduce(T *y) { *y = T(); }
         static __global__ void local(float *y) { *y = taps[1]; }
         namespace { __global__ void unnamed() {} }
         __global__ void over(int *) {} __global__ void over(float *) {}",
    );
    let kernels = ["reduce<float, 128 * 2>", "reduce<const char *,1>", "ns::k"].map(String::from);
    let build = Build { kernels: kernels.into(), ..Build::new(&source) };
    let program = project.toolchain.build(&build).unwrap();

    for spelling in ["reduce<float, 128 * 2>", "reduce<float,256>", "reduce<float, *>"] {
        assert_eq!(kernel(&program, spelling), "_Z6reduceIfLj256EEvPT_");
    }
    assert_eq!(kernel(&program, "reduce<const char*, 1>"), "_Z6reduceIPKcLj1EEvPT_");
    for spelling in ["ns::k", "k", "::ns::k", "_ZN2ns1kEPi", "ns::*"] {
        assert_eq!(kernel(&program, spelling), "_ZN2ns1kEPi");
    }
    assert_eq!(kernel(&program, "local"), "_Z5localPf");
    assert!(kernel(&program, "unnamed").starts_with("_ZN"));
    assert_eq!(kernel(&program, "over(float *)"), "_Z4overPf");
    assert_eq!(kernel(&program, "over"), "`over` fits 2 kernels: `over(int*)`, `over(float*)`");
    assert_eq!(kernel(&program, "locl"), "no kernel matches `locl`: did you mean `local`?");
    assert!(kernel(&program, "*").starts_with("there are 7 kernels, so name one"));
    assert_eq!(find_symbol(&program, "taps").unwrap().size, 16);
    assert_eq!(find_symbol(&program, "ns::hidden").unwrap().size, 12);

    let source = source.canonicalize().unwrap();
    assert!(program.module.locations.iter().any(|at| Path::new(&*at.file) == source));
    assert!(!project.folder.path().join("pwned").exists());

    let misspelt = Build { kernels: vec!["reduse<float, 1>".into()], ..build };
    let message = project.toolchain.build(&misspelt).unwrap_err().to_string();
    assert!(message.ends_with("no kernel `reduse<float, 1>`: identifier \"reduse\" is undefined"));
}

#[test]
fn the_compiler_runs_again_only_when_what_it_would_read_changes() {
    let project = Project::with_nvcc();
    let source = project.write("src/a.cu", "#include \"name.h\"\n__global__ void NAME() { f(); }");
    let header = |name| format!("#define NAME {name}\n__device__ inline void f() {{ __trap(); }}");
    project.write("include/name.h", &header("one"));
    let build = Build { options: vec!["-I../include".into()], ..Build::new(source) };
    let built = || {
        let program = project.toolchain.build(&build).unwrap();
        assert!(program.module.locations.iter().all(|at| Path::new(&*at.file).exists()));
        (kernel(&program, "*"), project.runs("nvcc"))
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(built(), ("_Z3onev".into(), 1)));
        }
    });
    project.write("include/name.h", &header("one"));
    assert_eq!(built(), ("_Z3onev".into(), 1));
    project.write("include/name.h", &header("two"));
    assert_eq!(built(), ("_Z3twov".into(), 2));
    project.write("src/name.h", &header("six"));
    assert_eq!(built(), ("_Z3sixv".into(), 3));

    for entry in fs::read_dir(project.toolchain.cache.join("compiled-1")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "ptx") {
            fs::write(path, "cut short").unwrap();
        }
    }
    assert_eq!(built(), ("_Z3sixv".into(), 4));
}

#[test]
fn only_entries_that_can_recurse_have_frames() {
    let project = Project::with_nvcc();
    let source = project.write(
        "deep.cu",
        r#"extern "C" __device__ __noinline__ float down(int n, float *y) {
               if (n <= 0) return 1;
               float r = down(n - 1, y); y[n] = r; return r * y[n + 1];
           }
           extern "C" __global__ void deep(int n, float *y) { *y = down(n, y); }
           extern "C" __global__ void flat(float *y) { *y = 1; }"#,
    );
    for options in [vec![], vec!["-G".to_owned()]] {
        let build = Build { options, frames_arch: Some("sm_90".into()), ..Build::new(&source) };
        let program = project.toolchain.build(&build).unwrap();
        assert_eq!(program.frames.keys().collect::<Vec<_>>(), ["deep"]);
        assert!(program.frames["deep"].bytes["down"] >= 16);
    }
}

#[test]
fn registers_follow_the_limit_in_the_options() {
    let project = Project::with_nvcc();
    let source = project.write(
        "greedy.cu",
        "template <int N> __global__ void greedy(volatile float *y) {
             float held[N];
             for (int i = 0; i < N; i++) held[i] = y[i];
             for (int i = 0; i < N; i++) y[i] = held[N - 1 - i];
         }",
    );
    let registers = |options: &[&str]| {
        let options = options.iter().map(|option| option.to_string()).collect();
        let kernels = vec!["greedy<1>".into(), "greedy<40>".into()];
        let program = project.toolchain.build(&Build { options, kernels, ..Build::new(&source) });
        let program = program.unwrap();
        project.toolchain.registers(&program, &kernel(&program, "greedy<40>")).unwrap()
    };
    assert!(registers(&[]) > 40);
    assert_eq!(registers(&["--maxrregcount", "32"]), 32);
}

#[test]
fn the_kernel_that_cub_adds_does_not_count() {
    let text = format!("{EMPTY_KERNEL}.entry _ZN3cub6detail11EmptyKernelIvEEvv() {{ ret; }}");
    let program = Project::new().toolchain.program_from_ptx(text, Path::new("a.ptx"), None);
    assert_eq!(kernel(&program.unwrap(), "*"), "k");
}

#[test]
fn an_error_in_the_source_has_its_file_and_line() {
    let project = Project::with_nvcc();
    let sources = ["\nint x = internal error;", "\n#error segmentation fault", "\n#include <no.h>"];
    for text in sources {
        let error = project.toolchain.build(&Build::new(project.write("bad.cu", text)));
        let Err(Error::Source { location: Some((file, 2)), .. }) = &error else {
            panic!("{error:?}")
        };
        assert!(file.ends_with("bad.cu"));
    }
}

#[test]
fn a_compiler_that_crashes_or_hangs_is_a_finding() {
    let failures = [
        ("kill -SEGV $$", "`nvcc` was killed by signal 11"),
        ("echo \"nvcc error : 'cicc' died due to signal 11\"; exit 11", "`nvcc` crashed"),
        ("exit 1", "`nvcc` crashed"),
        ("sleep 60", "`nvcc` was still running"),
    ];
    for (body, summary) in failures {
        let mut project = Project::with_stand_in(body);
        if body.starts_with("sleep") {
            project.toolchain.timeout = Duration::from_millis(100);
        }
        let error = project.toolchain.build(&Build::new(project.write("a.cu", ""))).unwrap_err();
        let finding = error.finding().unwrap();
        assert_eq!(finding.kind, Kind::CompilerFailure);
        assert!(finding.message.starts_with(summary), "{}", finding.message);
    }
}

#[test]
fn without_a_compiler_the_error_says_what_to_install_and_ptx_still_loads() {
    let mut project = Project::new();
    project.toolchain.nvcc = None;
    project.toolchain.version = Some("13.99.1".into());
    project.toolchain.may_install = false;
    let error = project.toolchain.build(&Build::new(project.write("a.cu", ""))).unwrap_err();
    assert!(error.to_string().starts_with("no nvcc 13.99.1 was found. Install the CUDA toolkit"));

    let recursive = format!("{EMPTY_KERNEL}.func f() {{ call f; }} .entry r() {{ call f; }}");
    let program = project.toolchain.build(&Build::new(project.write("a.ptx", &recursive))).unwrap();
    assert_eq!(program.entries().count(), 2);

    let broken = project.write("b.ptx", &EMPTY_KERNEL.replace("ret;", "ret"));
    let error = project.toolchain.build(&Build::new(broken)).unwrap_err();
    assert!(error.to_string().ends_with("b.ptx:4:18: expected a value, found `}`"), "{error}");
}

#[test]
fn parallel_installs_run_pip_once_and_a_failed_one_leaves_nothing() {
    let mut project = Project::new();
    let pip = "while [ \"$1\" != --target ]; do shift; done; mkdir \"$2\"; touch \"$2/$3\"; \
               [ \"$3\" = good ]";
    project.toolchain.python = project.script("python", pip);
    project.toolchain.may_install = true;
    let install = |name: &str| project.toolchain.install(name, &[name.to_owned()]);
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert!(install("good").unwrap().join("good").exists()));
        }
    });
    assert_eq!(project.runs("python"), 1);
    assert!(install("bad").is_err() && install("bad").is_err());
    assert_eq!(project.runs("python"), 2);
    assert!(!project.toolchain.cache.join("packages/bad").exists());
}

#[test]
fn headers_of_the_toolkit_are_told_from_the_users() {
    let include = Toolchain::from_env().compiler().unwrap().include_folder().unwrap();
    assert!(is_system_source(include.join("cuda_fp16.hpp").to_str().unwrap()));
    assert!(is_system_source("/venv/lib/python3.12/site-packages/triton/language/standard.py"));
    assert!(!is_system_source("/home/me/cuda/include/kernels.cuh"));
}
