//! Makes a manifest's launches for one input.

use std::path::Path;

use warpcheck_core::{Dim3, Scalar};
use warpcheck_ptx::Type;
use warpcheck_toolchain::find_symbol;

use super::draw::Input;
use super::error::Result;
use super::expression::Expression;
use super::model::{self, Member, Model};
use super::scalar;
use crate::{Arg, Case, Launch, Number};

/// What the PTX says of a launch's kernel.
pub(super) struct Signature {
    parameters: Vec<Parameter>,
    required_block: Option<Dim3>,
}

#[derive(Clone, Copy)]
struct Parameter {
    element: Type,
    size: usize,
    align: usize,
}

/// Finds each launch's kernel and each symbol, so that a wrong name is reported with its line.
pub(super) fn signatures(case: &mut Case, model: &Model, file: &Path) -> Result<Vec<Signature>> {
    let signature = |launch: &model::Launch| {
        let line = launch.kernel.as_ref().map_or(launch.line, |kernel| kernel.line);
        let origin = format!("{}:{}", file.display(), line.0);
        let kernel =
            case.kernel(launch.kernel(), Some(&origin)).unwrap_or_else(|stop| stop.raise());
        for symbol in model.declarations.iter().filter_map(|it| it.symbol.as_ref()) {
            find_symbol(&kernel.program, &symbol.value).map_err(|why| symbol.line.problem(why))?;
        }
        let parameters = kernel.entry().parameters.iter().map(|id| {
            let variable = &kernel.program.module.variables[id.index()];
            Parameter {
                element: variable.element,
                size: variable.size as usize,
                align: variable.align as usize,
            }
        });
        let required_block = kernel.entry().required_block.map(|block| Dim3(block.map(u64::from)));
        Ok(Signature { parameters: parameters.collect(), required_block })
    };
    model.launches.iter().map(signature).collect()
}

pub(super) struct Launcher<'a> {
    pub model: &'a Model,
    pub input: &'a Input,
}

/// The types of numbers that have none of their own.
#[derive(Clone, Copy)]
struct Widths {
    integer: usize,
    float: Scalar,
}

impl Widths {
    /// Those of C's `int` and `float`.
    const USUAL: Self = Self { integer: 4, float: Scalar::F32 };

    fn of(size: usize) -> Self {
        let float = match size {
            2 => Scalar::F16,
            8 => Scalar::F64,
            _ => Scalar::F32,
        };
        Self { integer: size, float }
    }
}

impl Launcher<'_> {
    pub fn launch(
        &self,
        case: &mut Case,
        launch: &model::Launch,
        signature: &Signature,
    ) -> Result<()> {
        let values = &self.input.values;
        if !launch.when.as_ref().map_or(Ok(true), |when| when.is_true(values))? {
            return Ok(());
        }
        let block = match &launch.block {
            Some(extents) => self.extents(extents)?,
            None => signature.required_block.ok_or_else(|| {
                launch.line.problem("`block` is missing, and the kernel has no .reqntid to give it")
            })?,
        };
        let shared = launch.shared.as_ref().map_or(Ok(0), |bytes| bytes.count("shared", values))?;
        let shape = Launch::new(launch.kernel(), self.extents(&launch.grid)?, block);
        let shape = if launch.cooperative { shape.cooperative() } else { shape };
        let arguments =
            launch.arguments.iter().enumerate().map(|(position, member)| {
                match signature.parameters.get(position) {
                    Some(&parameter) => self.argument(member, parameter),
                    None => self.member(member, Widths::of(8)),
                }
            });
        case.launch_with(shape.shared(shared as usize), arguments.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn extents(&self, expressions: &[Expression]) -> Result<Dim3> {
        let mut extents = [1; 3];
        for (extent, expression) in extents.iter_mut().zip(expressions) {
            // A negative extent wraps, as in a `dim3`, and the launch is then invalid.
            let value = expression.integer(&self.input.values)?;
            *extent = u64::try_from(value).unwrap_or(u64::from(value as u32 | 1 << 31));
        }
        Ok(Dim3(extents))
    }

    fn argument(&self, member: &Member, parameter: Parameter) -> Result<Arg> {
        match member {
            Member::Untyped(value)
                if matches!(parameter.element, Type::F16 | Type::F32 | Type::F64) =>
            {
                self.typed(value, Widths::of(parameter.size).float)
            }
            Member::Struct(_) => self.structure(member, parameter),
            _ => self.member(member, Widths::of(parameter.size.clamp(1, 8).next_power_of_two())),
        }
    }

    /// PTX gives only a struct's size and alignment, so these settle what its members leave open.
    fn structure(&self, member: &Member, parameter: Parameter) -> Result<Arg> {
        // No member accounts for an alignment above 8, so `alignas` must have.
        let align = if parameter.align > 8 { parameter.align } else { 1 };
        let laid_out = |widths| self.member(member, widths).map(|it| it.padded_to(align));
        let fits =
            |argument: &Result<Arg>| argument.as_ref().is_ok_and(|it| it.size() == parameter.size);
        let usual = laid_out(Widths::USUAL);
        if fits(&usual) || parameter.align < 8 {
            return usual;
        }
        Some(laid_out(Widths::of(8))).filter(fits).unwrap_or(usual)
    }

    fn member(&self, member: &Member, widths: Widths) -> Result<Arg> {
        let Input { values, buffers } = self.input;
        match member {
            Member::Pointer(slot, elements) => {
                let Some(buffer) = buffers[*slot] else { return Ok(Arg::null()) };
                let elements = elements.as_ref().map_or(Ok(0), |it| it.integer(values))?;
                let size = self.model.declarations[*slot].element().size();
                Ok(Arg::pointer(buffer, (elements * size as i128) as u64))
            }
            Member::Scalar(slot, scalar) => Ok(number(*scalar, values[*slot])),
            Member::Typed(value, scalar) => self.typed(value, *scalar),
            Member::Untyped(value) => match value.number(values)? {
                Number::Int(integer) => self.typed(value, integer_type(widths.integer, integer)),
                Number::Float(_) => self.typed(value, widths.float),
            },
            Member::Struct(members) => {
                let members = members.iter().map(|member| self.member(member, widths));
                Ok(Arg::structure(members.collect::<Result<Vec<_>>>()?))
            }
        }
    }

    fn typed(&self, value: &Expression, scalar: Scalar) -> Result<Arg> {
        Ok(number(scalar, scalar::evaluate(value, scalar, &self.input.values)?))
    }
}

fn number(scalar: Scalar, value: Number) -> Arg {
    Arg::number(scalar, value).expect("the number was converted or drawn as this type")
}

/// The type of this size that suits the sign of `value`, which PTX does not declare.
fn integer_type(size: usize, value: i128) -> Scalar {
    let [signed, unsigned] = match size {
        1 => [Scalar::I8, Scalar::U8],
        2 => [Scalar::I16, Scalar::U16],
        4 => [Scalar::I32, Scalar::U32],
        _ => [Scalar::I64, Scalar::U64],
    };
    if value < 0 { signed } else { unsigned }
}
