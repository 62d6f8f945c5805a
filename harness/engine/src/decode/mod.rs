//! Turns an entry and its callees into [`Kernel`] code, once for all its launches.
//!
//! Each function is lowered to basic blocks over virtual registers, laid out, and given slots.

mod allocate;
mod constants;
mod dependence;
mod flow;
mod frame;
mod lower;
mod seeds;
mod shared;
mod steering;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warpcheck_isa::{Operation, Shape, Simd};
use warpcheck_ptx::{FunctionId, Module, Space, Symbol};

use crate::code::{Function, Kernel, LaunchValue};
pub use constants::Constants;
pub use dependence::Dependences;
pub use frame::FrameLayout;
pub use shared::SharedLayout;

/// What varies between decodings of one kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Checking,
    /// Comparisons are shown to the fuzzer.
    Fuzzing,
    /// Addresses are also computed without wrapping, and faults are traced to loads.
    Sampling,
}

/// What the functions of one kernel share while they are decoded.
struct Context<'a> {
    module: &'a Module,
    simd: Simd,
    purpose: Purpose,
    /// The functions that the entry can reach, the entry first.
    functions: Vec<FunctionId>,
    operations: FxHashMap<&'a str, Vec<(Vec<Shape>, Operation)>>,
    constants: Constants,
    edges: usize,
    has_fences: bool,
    order_dependent: bool,
    /// The one kind of atomic update seen so far whose order cannot matter.
    commuting: Option<(&'a str, u32)>,
    unsupported: BTreeSet<String>,
}

/// Decodes `entry`, or lists what the engine cannot run of it.
pub fn decode(
    module: &Module,
    entry: FunctionId,
    simd: Simd,
    purpose: Purpose,
) -> Result<Kernel, Vec<String>> {
    let functions = functions_of(module, entry);
    let variables = module.variables_of(&module.functions[entry.index()]);
    let mut context = Context {
        module,
        simd,
        purpose,
        functions: functions.clone(),
        operations: FxHashMap::default(),
        constants: Constants::default(),
        edges: 0,
        has_fences: false,
        order_dependent: false,
        commuting: None,
        unsupported: BTreeSet::new(),
    };
    let functions: Vec<_> =
        functions.into_iter().filter_map(|id| decode_function(&mut context, id)).collect();
    let shared =
        variables.into_iter().filter(|id| module.variables[id.index()].space == Space::Shared);
    let has_reserved = context
        .constants
        .per_launch
        .iter()
        .any(|(value, ..)| *value == LaunchValue::ReservedShared);
    match SharedLayout::new(module, shared, has_reserved) {
        Ok(shared) if context.unsupported.is_empty() => Ok(Kernel {
            may_wait: functions.len() > 1
                || functions.iter().flat_map(|it| &it.loops).any(|it| it.steered_by_memory),
            functions,
            constants: context.constants,
            shared,
            edges: context.edges,
            has_fences: context.has_fences,
            order_dependent: context.order_dependent,
        }),
        layout => Err(context.unsupported.into_iter().chain(layout.err()).collect()),
    }
}

fn decode_function(context: &mut Context, id: FunctionId) -> Option<Function> {
    let body = context.module.functions[id.index()].body.as_ref()?;
    let frame = FrameLayout::new(context.module, id, body)
        .map_err(|what| context.unsupported.insert(what))
        .ok()?;
    let entry_edge = context.edges;
    context.edges += 1;

    let lowered = lower::lower(context, id, body, &frame);
    let mut code = flow::lay_out(lowered.blocks);
    let liveness = allocate::Liveness::new(&code, &lowered.registers);
    let slots = liveness.assign_slots(&lowered.registers);
    let loops = code
        .loops
        .iter()
        .map(|ops| steering::of_loop(body, &code.ops, ops.clone(), &liveness, &slots))
        .collect();
    let dependences = match context.purpose {
        Purpose::Sampling => Dependences::new(&code.ops, lowered.registers.len()),
        _ => Dependences::default(),
    };
    if context.purpose == Purpose::Fuzzing {
        dependence::link_comparisons(&mut code.ops);
    }
    slots.rewrite(&mut code.ops);
    Some(Function {
        id,
        ops: code.ops,
        rows: slots.rows,
        frame,
        entry_edge,
        undefined: liveness.undefined(&slots),
        loops,
        dependences,
    })
}

/// `entry`, and then the device functions that it can call and the PTX defines.
fn functions_of(module: &Module, entry: FunctionId) -> Vec<FunctionId> {
    let is_callable = |id: &FunctionId| {
        matches!(
            module.functions[id.index()],
            warpcheck_ptx::Function { is_entry: false, body: Some(_), .. }
        )
    };
    let named =
        module.reachable([Symbol::Function(entry)]).into_iter().filter_map(|symbol| match symbol {
            Symbol::Function(id) => Some(id),
            Symbol::Variable(_) => None,
        });
    std::iter::once(entry).chain(named.filter(is_callable)).collect()
}
