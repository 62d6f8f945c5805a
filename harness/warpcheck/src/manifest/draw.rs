//! Draws one input: the vars and scalars, and then the buffers that they size.

use std::borrow::Cow;
use std::sync::Arc;

use warpcheck_core::{BufferId, Bytes, Element, Role, Scalar};

use super::error::Result;
use super::expression::{Expression, Slot};
use super::model::{self, Declaration, Model};
use super::scalar;
use crate::{Case, Domain, Initial, Number, Tolerance};

/// One input, by [`Slot`].
pub(super) struct Input {
    /// 0 for a buffer.
    pub values: Vec<Number>,
    /// `None` for a scalar, and for a buffer that is null.
    pub buffers: Vec<Option<BufferId>>,
}

pub(super) struct Generator {
    model: Arc<Model>,
    /// The domains that no input changes.
    fixed: Vec<Option<Domain>>,
}

impl Generator {
    /// Fails if a domain is wrong on every input.
    pub fn new(model: &Arc<Model>) -> Result<Self> {
        let fixed = model.declarations.iter().map(|declaration| {
            let is_fixed = declaration.domain.expressions().all(|it| it.slots().next().is_none());
            is_fixed.then(|| domain(declaration, &[])).transpose()
        });
        Ok(Self { model: Arc::clone(model), fixed: fixed.collect::<Result<_>>()? })
    }

    pub fn draw(&self, case: &mut Case) -> Result<Input> {
        let declarations = &self.model.declarations;
        let mut values = vec![Number::Int(0); declarations.len()];
        for &slot in &self.model.draw_order {
            values[slot] = case.draw(&declarations[slot].name, &*self.domain(slot, &values)?);
        }
        let buffers = (0..declarations.len()).map(|slot| self.declare(case, slot, &values));
        Ok(Input { buffers: buffers.collect::<Result<_>>()?, values })
    }

    fn domain(&self, slot: Slot, values: &[Number]) -> Result<Cow<'_, Domain>> {
        Ok(match &self.fixed[slot] {
            Some(fixed) => Cow::Borrowed(fixed),
            None => Cow::Owned(domain(&self.model.declarations[slot], values)?),
        })
    }

    fn declare(&self, case: &mut Case, slot: Slot, values: &[Number]) -> Result<Option<BufferId>> {
        let declaration = &self.model.declarations[slot];
        let id = match &declaration.buffer {
            Some(model::Buffer { null: Some(null), .. }) if null.is_true(values)? => {
                return Ok(None);
            }
            Some(buffer) => self.buffer(case, slot, buffer, values)?,
            None if declaration.symbol.is_some() => {
                let scalar = declaration.element();
                let bytes = Arc::new(Bytes::from_elements(&scalar::encode(values[slot], scalar)));
                case.declare(
                    &declaration.name,
                    Element::Scalar(scalar),
                    1,
                    Role::In,
                    Initial::Given(bytes),
                )
            }
            None => return Ok(None),
        };
        if let Some(symbol) = &declaration.symbol {
            case.symbol(id, &symbol.value);
        }
        Ok(Some(id))
    }

    fn buffer(
        &self,
        case: &mut Case,
        slot: Slot,
        buffer: &model::Buffer,
        values: &[Number],
    ) -> Result<BufferId> {
        let declaration = &self.model.declarations[slot];
        let (scalar, len) = (declaration.element(), buffer.len.count("len", values)?);
        let domain;
        let initial = match &declaration.domain {
            model::Domain::Uninitialized => Initial::Uninitialized,
            model::Domain::Fixed(bytes) => Initial::Given(Arc::clone(bytes)),
            model::Domain::Data(data) => {
                Initial::Given(Arc::new(scalar::contents(data, scalar, values)?))
            }
            // Indices into nothing have the range `[0, -1]`, which is no fault while there are none.
            _ if len == 0 => Initial::Given(Arc::default()),
            _ => {
                domain = self.domain(slot, values)?;
                Initial::Drawn(&domain)
            }
        };
        if let Initial::Given(bytes) = &initial
            && let count = (bytes.len() / scalar.size()) as u64
            && count != len
        {
            let why = format!("is not the {count} elements given for `{}`", declaration.name);
            return Err(buffer.len.refuse(values, Number::Int(len.into()), &why));
        }
        let id =
            case.declare(&declaration.name, Element::Scalar(scalar), len, buffer.role, initial);
        if let Some(offset) = &buffer.offset {
            case.offset(id, offset.count("offset", values)?);
        }
        if let Some(given) = &buffer.tolerance {
            case.tolerance(id, tolerance(given, scalar, values)?);
        }
        Ok(id)
    }
}

/// What a declaration is drawn from. It is unused for one that has exact contents, or none.
fn domain(declaration: &Declaration, values: &[Number]) -> Result<Domain> {
    let element = declaration.element();
    let (bounds, listed) = match &declaration.domain {
        model::Domain::Range(bounds, include) => (Some(&**bounds), &include[..]),
        model::Domain::Value(value) => (None, std::slice::from_ref(value)),
        model::Domain::Values(list) => (None, &list[..]),
        _ => (None, &[][..]),
    };
    let range =
        bounds.map(|[low, high]| Ok((low.number(values)?, high.number(values)?))).transpose()?;
    let listed = listed.iter().map(|value| scalar::evaluate(value, element, values));
    let listed = listed.collect::<Result<Vec<_>>>()?;
    let domain = match bounds {
        None if listed.is_empty() => Domain::default_for(element),
        _ => Domain::new(element, range, &listed).map_err(|cause| {
            let given = Expression::given(bounds.into_iter().flatten(), values);
            let line = bounds.map_or(declaration.line, |[low, _]| low.line);
            line.problem(format!("for `{}`, {cause}{given}", declaration.name))
        })?,
    };
    let is_sorted = declaration.buffer.as_ref().is_some_and(|buffer| buffer.sorted);
    Ok(if is_sorted { domain.sorted() } else { domain })
}

fn tolerance(given: &model::Tolerance, scalar: Scalar, values: &[Number]) -> Result<Tolerance> {
    let bound = |expression: &Expression| match expression.number(values)? {
        number if number.to_f64() >= 0.0 => Ok(number.to_f64()),
        number => {
            Err(expression.refuse(values, number, "is not 0 or more, as a tolerance must be"))
        }
    };
    match (given, Tolerance::default_for(scalar)) {
        (model::Tolerance::Ulps(ulps), _) => Ok(Tolerance::ulps(bound(ulps)? as u64)),
        (
            model::Tolerance::Within { rel, abs },
            Tolerance::Within { rel: usual_rel, abs: usual_abs },
        ) => {
            let or = |part: &Option<Expression>, usual| part.as_ref().map_or(Ok(usual), bound);
            Ok(Tolerance::new(or(rel, usual_rel)?, or(abs, usual_abs)?))
        }
        (_, usual) => Ok(usual),
    }
}
