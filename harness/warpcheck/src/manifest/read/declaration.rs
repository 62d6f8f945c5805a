//! Reads the entries of `args` and `vars`.

use std::path::Path;
use std::sync::Arc;

use warpcheck_core::{Role, Scalar};

use super::node::{Node, Table};
use super::npy;
use super::scope::Scope;
use crate::Number;
use crate::manifest::error::Result;
use crate::manifest::expression::{Division, Expression, is_identifier};
use crate::manifest::model::{Buffer, Declaration, Domain, Tolerance};
use crate::manifest::scalar;

#[rustfmt::skip]
pub(super) const ARGUMENT_KEYS: [&str; 15] = [
    "name", "type", "len", "role", "range", "value", "values", "include", "data", "file", "sorted",
    "null", "offset", "symbol", "tolerance",
];
pub(super) const VAR_KEYS: [&str; 6] = ["name", "type", "range", "value", "values", "include"];

const DOMAIN_KEYS: [&str; 5] = ["range", "value", "values", "data", "file"];
const ROLES: [(&str, Role); 4] =
    [("in", Role::In), ("out", Role::Out), ("inout", Role::InOut), ("scratch", Role::Scratch)];

pub(super) fn var(table: Table, scope: &Scope) -> Result<Declaration> {
    let name = table.require("name")?.located()?.value;
    if !is_identifier(&name) {
        let rule = "use letters, digits and `_`";
        return Err(table
            .line
            .problem(format!("no expression could use the var `{name}`; {rule}")));
    }
    let Some(node) = domain_key(table)? else {
        return Err(table.line.problem(format!("`{name}` needs a `range`, `values` or `value`")));
    };
    Ok(Declaration {
        name,
        line: table.line,
        scalar: table.optional("type", |node| node.choice(&scalar::TYPES))?,
        domain: drawn(node, table, scope)?,
        buffer: None,
        symbol: None,
    })
}

pub(super) fn argument(table: Table, scope: &Scope, folder: &Path) -> Result<Declaration> {
    let name = table.require("name")?.located()?.value;
    let scalar = table.require("type")?.choice(&scalar::TYPES)?;
    let role = table.optional("role", |node| node.choice(&ROLES))?.unwrap_or(Role::In);
    let domain = match (domain_key(table)?, role) {
        (Some(node), Role::Out) => {
            return Err(node.problem(format!(
                "`{name}` is `out`, so it starts uninitialized; to give it `{}`, make it `inout`",
                node.key
            )));
        }
        (None, Role::Out | Role::Scratch) => Domain::Uninitialized,
        (None, _) if scalar.is_float() => {
            let bounds = [-1, 1].map(|bound| Expression::constant(Number::Int(bound), table.line));
            Domain::Range(Box::new(bounds), include(table, scope)?)
        }
        (None, _) => Domain::Default,
        (Some(node), _) if node.key == "data" => data(node, scalar, scope)?,
        (Some(node), _) if node.key == "file" => {
            let contents = npy::read(&node.file(folder)?.value, scalar);
            Domain::Fixed(Arc::new(contents.map_err(|cause| node.problem(cause))?))
        }
        (Some(node), _) => drawn(node, table, scope)?,
    };
    let buffer = match length(table, &domain, scalar, scope)? {
        Some(len) => Some(buffer(table, len, role, scalar, scope)?),
        None => refuse_buffer_keys(table, &name, role).map(|()| None)?,
    };
    let symbol = table.optional("symbol", Node::located)?;
    Ok(Declaration { name, line: table.line, scalar: Some(scalar), domain, buffer, symbol })
}

/// The one key that says which values there may be.
fn domain_key(table: Table) -> Result<Option<Node>> {
    let mut given = DOMAIN_KEYS.into_iter().filter_map(|key| table.get(key));
    let first = given.next();
    let is_exact = first.is_some_and(|node| !matches!(node.key, "range" | "values"));
    match first.zip(given.next().or(table.get("include").filter(|_| is_exact))) {
        Some((a, b)) => Err(b.problem(format!("give `{}` or `{}`, not both", a.key, b.key))),
        None => Ok(first),
    }
}

fn drawn(node: Node, table: Table, scope: &Scope) -> Result<Domain> {
    if node.key == "value" {
        return Ok(Domain::Value(scope.expression(node)?));
    }
    let mut list = node.list(|item| scope.expression(item))?;
    if node.key == "range" {
        let bounds = list.try_into().map_err(|_| node.problem("`range` must be `[low, high]`"))?;
        return Ok(Domain::Range(bounds, include(table, scope)?));
    }
    if list.is_empty() {
        return Err(node.problem("`values` is empty"));
    }
    list.extend(include(table, scope)?);
    Ok(Domain::Values(list))
}

fn include(table: Table, scope: &Scope) -> Result<Vec<Expression>> {
    table.list("include", |item| scope.expression(item))
}

fn data(node: Node, scalar: Scalar, scope: &Scope) -> Result<Domain> {
    let data = node.list(|item| scope.expression(item))?;
    if data.iter().any(|expression| expression.slots().next().is_some()) {
        return Ok(Domain::Data(data));
    }
    Ok(Domain::Fixed(Arc::new(scalar::contents(&data, scalar, &[])?)))
}

/// `len`, or else the length of exact contents. A scalar has neither.
fn length(
    table: Table,
    domain: &Domain,
    scalar: Scalar,
    scope: &Scope,
) -> Result<Option<Expression>> {
    let count = match domain {
        _ if table.get("len").is_some() => {
            return table.optional("len", |len| scope.expression(len));
        }
        Domain::Data(data) => data.len(),
        Domain::Fixed(bytes) => bytes.len() / scalar.size(),
        _ => return Ok(None),
    };
    Ok(Some(Expression::constant(Number::Int(count as i128), table.line)))
}

fn buffer(
    table: Table,
    len: Expression,
    role: Role,
    scalar: Scalar,
    scope: &Scope,
) -> Result<Buffer> {
    if let Some(node) = table.get("symbol").and(table.get("null").or(table.get("offset"))) {
        return Err(
            node.problem(format!("a `symbol` has a fixed address, so it has no `{}`", node.key))
        );
    }
    Ok(Buffer {
        len,
        role,
        sorted: table.optional("sorted", Node::boolean)?.unwrap_or(false),
        null: table.optional("null", |node| scope.expression(node))?,
        offset: table.optional("offset", |node| scope.expression(node))?,
        tolerance: table.optional("tolerance", |node| tolerance(node, scalar, scope))?,
    })
}

fn refuse_buffer_keys(table: Table, name: &str, role: Role) -> Result<()> {
    let keys = ["sorted", "null", "offset", "tolerance"].map(|key| table.get(key));
    match table.get("role").filter(|_| role != Role::In).or(keys.into_iter().flatten().next()) {
        None => Ok(()),
        Some(node) => Err(node.problem(format!(
            "only a buffer has `{}`, and `{name}` is a scalar; give it a `len`",
            node.key
        ))),
    }
}

fn tolerance(node: Node, scalar: Scalar, scope: &Scope) -> Result<Tolerance> {
    let keys = ["rel", "abs", "ulps"];
    let table = node.table(&keys)?;
    let is_zero = |part: Node| part.number().is_ok_and(|number| number.to_f64() == 0.0);
    if !scalar.is_float() && !keys.into_iter().filter_map(|key| table.get(key)).all(is_zero) {
        return Err(node.problem("integers match exactly, so they have no `tolerance`"));
    }
    let part = |key| table.optional(key, |node| scope.expression_with(node, Division::Exact));
    match (part("rel")?, part("abs")?, part("ulps")?) {
        (rel, abs, None) => Ok(Tolerance::Within { rel, abs }),
        (None, None, Some(ulps)) => Ok(Tolerance::Ulps(ulps)),
        _ => Err(node.problem("give `ulps`, or `rel` and `abs`, not both")),
    }
}
