//! The builds of a check's source, compiled when a launch first needs them.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use warpcheck_core::Program;
use warpcheck_toolchain::{Build, Toolchain, find_kernel, find_symbol, needs_instantiation};

use crate::case::Stop;
use crate::kernel::Kernel;

/// The source under one set of options.
pub(crate) struct Variant {
    toolchain: Toolchain,
    /// The options that set it apart from the default build.
    pub options: Vec<String>,
    state: RwLock<State>,
}

struct State {
    build: Build,
    /// Whether the program was given, so that nothing may be compiled.
    is_fixed: bool,
    program: Option<Result<Arc<Program>, Stop>>,
    /// Those that a later instantiation replaced.
    earlier: Vec<Arc<Program>>,
    kernels: HashMap<String, Arc<Kernel>>,
    symbols: HashMap<String, (Arc<str>, u64)>,
}

impl Variant {
    pub fn new(toolchain: &Toolchain, default: &Build, options: &[String]) -> Self {
        let mut build = default.clone();
        build.options.extend_from_slice(options);
        build.kernels.retain(|kernel| needs_instantiation(kernel));
        let state = State {
            build,
            is_fixed: false,
            program: None,
            earlier: Vec::new(),
            kernels: HashMap::new(),
            symbols: HashMap::new(),
        };
        Self { toolchain: toolchain.clone(), options: options.to_vec(), state: RwLock::new(state) }
    }

    /// Makes `program` stand in for whatever the source compiles to.
    pub fn fix(&self, program: Arc<Program>) {
        let mut state = self.write();
        (state.program, state.is_fixed) = (Some(Ok(program)), true);
    }

    /// Asks for the templates that `other` has needed, to save compiling once for each.
    pub fn learn_from(&self, other: &Self) {
        if !std::ptr::eq(self, other) && self.read().program.is_none() {
            let kernels = other.read().build.kernels.clone();
            self.write().build.kernels = kernels;
        }
    }

    /// "the default build", "the `-G` build"
    pub fn title(&self) -> String {
        match &self.options[..] {
            [] => "the default build".to_owned(),
            options => format!("the `{}` build", options.join(" ")),
        }
    }

    pub fn program(&self) -> Result<Arc<Program>, Stop> {
        let known = self.read().program.clone();
        known.unwrap_or_else(|| self.write().program(&self.toolchain))
    }

    /// Whether the source could not be compiled.
    pub fn has_failed(&self) -> bool {
        matches!(self.read().program, Some(Err(_)))
    }

    /// Every program that has been compiled.
    pub fn programs(&self) -> Vec<Arc<Program>> {
        let state = self.read();
        state.earlier.iter().chain(state.program.iter().flatten()).cloned().collect()
    }

    /// The kernels that launches have asked for, by name.
    pub fn kernels(&self) -> Vec<Arc<Kernel>> {
        let mut kernels: Vec<_> = self.read().kernels.values().cloned().collect();
        kernels.sort_by(|a, b| a.name.cmp(&b.name));
        kernels.dedup_by(|a, b| a.name == b.name);
        kernels
    }

    /// The kernel that `spelling` names. An error about the name starts with `origin`.
    pub fn kernel(&self, spelling: &str, origin: Option<&str>) -> Result<Arc<Kernel>, Stop> {
        if let Some(kernel) = self.read().kernels.get(spelling) {
            return Ok(Arc::clone(kernel));
        }
        let mut state = self.write();
        state.instantiate(spelling);
        let program = state.program(&self.toolchain)?;
        let entry = find_kernel(&program, spelling).map_err(|error| {
            Stop::Error(origin.map_or_else(|| error.to_string(), |at| format!("{at}: {error}")))
        })?;
        // A GPU's driver counts registers itself, and nobody ships a debug build or a mutant.
        let is_exempt = state.build.frames_arch.is_some() || program.module.debug || state.is_fixed;
        let assembler = (!is_exempt).then(|| self.toolchain.clone());
        let kernel = Arc::new(Kernel::new(&program, entry, &state.build.arch, assembler));
        state.kernels.insert(spelling.to_owned(), Arc::clone(&kernel));
        Ok(kernel)
    }

    /// The PTX name and the size of the variable that `spelling` names.
    pub fn symbol(&self, spelling: &str) -> Result<(Arc<str>, u64), Stop> {
        if let Some(symbol) = self.read().symbols.get(spelling) {
            return Ok(symbol.clone());
        }
        let mut state = self.write();
        let program = state.program(&self.toolchain)?;
        let variable = find_symbol(&program, spelling).map_err(|it| Stop::Error(it.to_string()))?;
        let symbol = (variable.name.as_str().into(), variable.size);
        state.symbols.insert(spelling.to_owned(), symbol.clone());
        Ok(symbol)
    }

    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn program(&mut self, toolchain: &Toolchain) -> Result<Arc<Program>, Stop> {
        let compile = || {
            toolchain.build(&self.build).map_err(|error| {
                error.finding().map_or_else(|| Stop::Error(error.to_string()), Stop::from)
            })
        };
        self.program.get_or_insert_with(compile).clone()
    }

    /// Forgets the program if it may lack the template instance `spelling`.
    fn instantiate(&mut self, spelling: &str) {
        let is_asked_for = self.build.kernels.iter().any(|kernel| kernel == spelling);
        if self.is_fixed || self.build.is_ptx() || is_asked_for || !needs_instantiation(spelling) {
            return;
        }
        self.build.kernels.push(spelling.to_owned());
        self.build.kernels.sort();
        self.earlier.extend(self.program.take().and_then(Result::ok));
        self.kernels.clear();
        self.symbols.clear();
    }
}
