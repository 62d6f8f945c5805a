//! Gives a case its reference's `prepare`, `reference` and `normalize`.

use std::sync::Arc;

use warpcheck_core::{BufferId, Bytes};

use super::draw::Input;
use super::model::{Domain, Model};
use super::reference::{Function, Reference, Value};
use super::scalar;
use crate::Case;

/// What the reference's functions are given for one entry of `args`.
enum Binding {
    Null,
    Scalar(Vec<u8>),
    Buffer { id: BufferId, has_contents: bool, is_result: bool },
}

/// A reference, and its arguments for one input.
struct Bound {
    reference: Arc<Reference>,
    bindings: Vec<Binding>,
}

/// Call this after the last buffer is declared, and before the first launch.
pub(super) fn attach(case: &mut Case, reference: &Arc<Reference>, model: &Model, input: &Input) {
    let bound =
        Arc::new(Bound { reference: Arc::clone(reference), bindings: bindings(model, input) });
    let hook = |function| {
        let bound = Arc::clone(&bound);
        move |buffers: &mut [Arc<Bytes>]| bound.call(function, buffers)
    };
    let defines = |case: &mut Case, function| {
        reference.defines(function).unwrap_or_else(|why| case.abort(why))
    };
    if defines(case, Function::Prepare) {
        case.prepare(hook(Function::Prepare));
    }
    case.reference(hook(Function::Reference));
    if defines(case, Function::Normalize) {
        case.normalize(hook(Function::Normalize));
    }
}

fn bindings(model: &Model, input: &Input) -> Vec<Binding> {
    let arguments = model.arguments().iter().enumerate();
    let bindings =
        arguments.map(|(slot, argument)| match (&argument.buffer, input.buffers[slot]) {
            (None, _) => Binding::Scalar(scalar::encode(input.values[slot], argument.element())),
            (Some(_), None) => Binding::Null,
            (Some(_), Some(id)) => Binding::Buffer {
                id,
                has_contents: !matches!(argument.domain, Domain::Uninitialized),
                is_result: argument.is_result(),
            },
        });
    bindings.collect()
}

impl Bound {
    fn call(&self, function: Function, buffers: &mut [Arc<Bytes>]) -> Result<(), String> {
        let mut buffers: Vec<_> = buffers.iter_mut().map(Some).collect();
        let values = self.bindings.iter().map(|binding| match *binding {
            Binding::Null => Value::Null,
            Binding::Scalar(ref bytes) => Value::Read(bytes),
            Binding::Buffer { id, has_contents, is_result } => {
                let bytes = buffers[id.0].take().expect("each argument has a buffer of its own");
                let may_change =
                    if function == Function::Prepare { has_contents } else { is_result };
                if may_change {
                    Value::Changed(&mut Arc::make_mut(bytes)[..])
                } else {
                    Value::Read(bytes)
                }
            }
        });
        self.reference.call(function, &mut values.collect::<Vec<_>>())
    }
}
