//! The names that a manifest declares, and the reading of expressions over them.

use std::collections::BTreeMap;

use super::node::{Node, Table};
use crate::manifest::error::{Result, suggest};
use crate::manifest::expression::{Division, Expression, Slot};

/// Bounds the depth to which declarations can depend on each other.
const MAX_DECLARATIONS: usize = 1000;

pub(super) struct Scope<'a> {
    slots: BTreeMap<&'a str, Slot>,
    is_buffer: Vec<bool>,
}

impl<'a> Scope<'a> {
    /// Collects every name first, since a declaration may use a later one.
    pub fn of(declarations: &[Table<'a>]) -> Result<Self> {
        if let Some(excess) = declarations.get(MAX_DECLARATIONS) {
            let message = format!("a case may have {MAX_DECLARATIONS} `args` and `vars` at most");
            return Err(excess.line.problem(message));
        }
        let mut slots = BTreeMap::new();
        for (slot, table) in declarations.iter().enumerate() {
            let node = table.require("name")?;
            let name = node.string()?.trim();
            if name.is_empty() {
                return Err(node.problem("`name` is empty"));
            }
            if let Some(first) = slots.insert(name, slot) {
                let other = declarations[first].line.0;
                return Err(node.problem(format!("`{name}` is also declared on line {other}")));
            }
        }
        let has_elements =
            |table: &Table| ["len", "data", "file"].map(|key| table.get(key).is_some());
        let is_buffer = declarations.iter().map(|table| has_elements(table).contains(&true));
        Ok(Self { slots, is_buffer: is_buffer.collect() })
    }

    pub fn slot(&self, name: &str) -> Option<Slot> {
        self.slots.get(name.trim()).copied()
    }

    pub fn is_buffer(&self, slot: Slot) -> bool {
        self.is_buffer[slot]
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.slots.keys().copied()
    }

    /// A number, or an expression in a string.
    pub fn expression(&self, node: Node) -> Result<Expression> {
        self.expression_with(node, Division::Truncating)
    }

    pub fn expression_with(&self, node: Node, division: Division) -> Result<Expression> {
        match node.value().as_str() {
            Some(text) if text.trim().is_empty() => {
                Err(node.problem(format!("in `{}`: the expression is empty", node.key)))
            }
            Some(text) => self.parse(node, text, division),
            None if node.value().is_array() || node.value().is_table() => {
                Err(node.expected("a number or an expression"))
            }
            None => Ok(Expression::constant(node.number()?, node.line())),
        }
    }

    /// Parses `text`, which is `node` or a part of it.
    pub fn parse(&self, node: Node, text: &str, division: Division) -> Result<Expression> {
        let resolve = |name: &str| match self.slot(name) {
            Some(slot) if self.is_buffer(slot) => {
                Err(format!("`{name}` is a buffer, and only vars and scalars can be used here"))
            }
            Some(slot) => Ok(slot),
            None => {
                let scalars = self.slots.iter().filter(|&(_, &slot)| !self.is_buffer(slot));
                Err(format!(
                    "unknown name `{name}`{}",
                    suggest(name, scalars.map(|(&name, _)| name))
                ))
            }
        };
        Expression::parse(text, node.line(), division, &resolve)
    }
}
