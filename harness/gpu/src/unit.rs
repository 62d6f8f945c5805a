//! What the driver loads for a set of kernels, and what state those kernels can reach.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use warpcheck_core::{Plan, Program};
use warpcheck_ptx::{Function, FunctionId, Space, Symbol, Variable, VariableId};

use crate::protocol::{self, Script};

/// The driver compiles all of a module, so above this size it is given only the kernels wanted.
const WHOLE_MODULE_BYTES: usize = 256 << 10;

/// The names that some plans use.
#[derive(PartialEq, Eq)]
pub(crate) struct Wanted {
    kernels: BTreeSet<Arc<str>>,
    symbols: BTreeSet<Arc<str>>,
}

impl Wanted {
    pub fn by(plans: &[&Plan]) -> Self {
        let mut wanted = Self { kernels: BTreeSet::new(), symbols: BTreeSet::new() };
        for plan in plans {
            for launch in plan.launches() {
                if !wanted.kernels.contains(&launch.kernel) {
                    wanted.kernels.insert(launch.kernel.clone());
                }
            }
            wanted.symbols.extend(plan.buffers.iter().filter_map(|buffer| buffer.symbol.clone()));
        }
        wanted
    }
}

pub(crate) struct Unit {
    pub program: Arc<Program>,
    pub wanted: Wanted,
    /// Names the loaded module to the worker.
    pub key: u64,
    kernels: Vec<FunctionId>,
    /// The variables that the kernels or the plans can change.
    pub variables: Vec<VariableId>,
    pub prints: bool,
    pub uses_heap: bool,
}

impl Unit {
    pub fn new(program: &Arc<Program>, wanted: Wanted) -> Self {
        let module = &program.module;
        let kernels: Vec<FunctionId> = (0..module.functions.len() as u32)
            .map(FunctionId)
            .filter(|id| module.functions[id.index()].is_entry)
            .filter(|id| wanted.kernels.contains(module.functions[id.index()].name.as_str()))
            .collect();
        let roots = kernels.iter().copied().map(Symbol::Function);
        let reached: HashSet<_> = module.reachable(roots).into_iter().collect();
        let calls = |name: &str| {
            let position = module.functions.iter().position(|function| function.name == name);
            position.is_some_and(|at| reached.contains(&Symbol::Function(FunctionId(at as u32))))
        };
        let is_state = |id: &VariableId| {
            let variable = &module.variables[id.index()];
            let is_bound = wanted.symbols.contains(variable.name.as_str());
            is_mutable(variable) && (is_bound || reached.contains(&Symbol::Variable(*id)))
        };
        let variables =
            (0..module.variables.len() as u32).map(VariableId).filter(is_state).collect();
        let mut key = DefaultHasher::new();
        (program.id, is_trimmed(program).then_some(&kernels)).hash(&mut key);
        let (prints, uses_heap) = (calls("vprintf"), calls("malloc"));
        Self {
            program: program.clone(),
            wanted,
            key: key.finish(),
            kernels,
            variables,
            prints,
            uses_heap,
        }
    }

    /// A kernel, and its index in a script.
    pub fn kernel(&self, name: &str) -> Option<(usize, &Function)> {
        self.kernels().enumerate().find(|(_, kernel)| kernel.name == name)
    }

    /// A variable, and its index in a script.
    pub fn symbol(&self, name: &str) -> Option<(usize, &Variable)> {
        self.state().enumerate().find(|(_, variable)| variable.name == name)
    }

    pub fn state(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().map(|id| &self.program.module.variables[id.index()])
    }

    /// A script with no operations yet.
    pub fn script(&self) -> Script {
        let variable = |variable: &Variable| protocol::Variable {
            name: variable.name.clone(),
            required: self.wanted.symbols.contains(variable.name.as_str()),
        };
        Script {
            module: self.key,
            kernels: self.kernels().map(|kernel| kernel.name.clone()).collect(),
            variables: self.state().map(variable).collect(),
            ..Script::default()
        }
    }

    /// Whether any kernel of the loaded module may allocate, so that the heap must be sized first.
    pub fn declares_malloc(&self) -> bool {
        self.program.module.functions.iter().any(|function| function.name == "malloc")
    }

    /// The text for the driver, which takes only ASCII. Lines keep their numbers.
    pub fn ptx(&self) -> String {
        let text = match is_trimmed(&self.program) {
            true => Cow::Owned(self.trimmed()),
            false => Cow::Borrowed(&self.program.text),
        };
        text.replace(|character: char| character == '\0' || !character.is_ascii(), " ")
    }

    fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.kernels.iter().map(|id| &self.program.module.functions[id.index()])
    }

    /// The PTX without the entries that nothing needs.
    fn trimmed(&self) -> String {
        let Program { text, module, .. } = &*self.program;
        let functions = || module.functions.iter().zip((0..).map(FunctionId));
        let kept = functions().filter(|(it, id)| !it.is_entry || self.kernels.contains(id));
        let variables = (0..module.variables.len() as u32).map(VariableId).map(Symbol::Variable);
        let roots = kept.map(|(_, id)| Symbol::Function(id)).chain(variables);
        let needed: HashSet<_> = module.reachable(roots).into_iter().collect();
        let mut cuts: Vec<_> = functions()
            .filter(|&(it, id)| it.body.is_some() && !needed.contains(&Symbol::Function(id)))
            .map(|(entry, _)| entry.span.start as usize..entry.span.end as usize)
            .collect();
        cuts.sort_by_key(|cut| cut.start);
        let (mut trimmed, mut from) = (String::new(), 0);
        for cut in cuts {
            trimmed += &text[from..cut.start];
            from = cut.end;
            trimmed.extend(text[cut].matches('\n'));
        }
        trimmed + &text[from..]
    }
}

/// Debug sections name the labels of every function, so a module that has them stays whole.
fn is_trimmed(program: &Program) -> bool {
    program.text.len() > WHOLE_MODULE_BYTES && !program.text.contains(".debug_info")
}

/// Whether this is a `__device__` or `__constant__` variable, and no string literal.
fn is_mutable(variable: &Variable) -> bool {
    let is_literal = variable.name.starts_with("$str") || variable.name.starts_with("__unnamed_");
    variable.owner.is_none()
        && matches!(variable.space, Space::Global | Space::Const)
        && !is_literal
}
