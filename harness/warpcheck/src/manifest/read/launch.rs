//! Reads the launches: those under `launches`, or the one that the case's own keys describe.

use super::node::{Node, Table};
use super::scope::Scope;
use crate::manifest::error::{Result, suggest};
use crate::manifest::expression::{Division, Expression, Slot, is_identifier};
use crate::manifest::model::{Declaration, Launch, Member};
use crate::manifest::scalar;

const LAUNCH_KEYS: [&str; 7] = ["kernel", "grid", "block", "shared", "when", "cooperative", "args"];

pub(super) fn all(root: Table, scope: &Scope, declarations: &[Declaration]) -> Result<Vec<Launch>> {
    let argument_count = root.list("args", Ok)?.len();
    let reader = Reader { root, scope, declarations, argument_count };
    let Some(node) = root.get("launches") else {
        return Ok(vec![reader.launch(root, None)?]);
    };
    let launches = node.list(|item| {
        let table = item.table(&LAUNCH_KEYS)?;
        reader.launch(table, table.get("args"))
    })?;
    if launches.is_empty() { Err(node.problem("`launches` is empty")) } else { Ok(launches) }
}

struct Reader<'a> {
    root: Table<'a>,
    scope: &'a Scope<'a>,
    declarations: &'a [Declaration],
    argument_count: usize,
}

impl<'a> Reader<'a> {
    fn launch(&self, table: Table<'a>, arguments: Option<Node>) -> Result<Launch> {
        // What a launch leaves out, it takes from the case.
        let get = |key| table.get(key).or(self.root.get(key));
        let expression = |key| get(key).map(|node| self.scope.expression(node)).transpose();
        Ok(Launch {
            line: table.line,
            kernel: get("kernel").map(Node::located).transpose()?,
            grid: self.extents(get("grid").map_or_else(|| table.require("grid"), Ok)?)?,
            block: get("block").map(|node| self.extents(node)).transpose()?,
            shared: expression("shared")?,
            when: expression("when")?,
            cooperative: get("cooperative").map_or(Ok(false), Node::boolean)?,
            arguments: match arguments {
                Some(node) => node.list(|item| self.member(item))?,
                None => self.declared_arguments(),
            },
        })
    }

    fn extents(&self, node: Node) -> Result<Vec<Expression>> {
        if !node.value().is_array() {
            return Ok(vec![self.scope.expression(node)?]);
        }
        let extents = node.list(|item| self.scope.expression(item))?;
        match extents.len() {
            1..=3 => Ok(extents),
            count => {
                Err(node.problem(format!("`{}` needs 1 to 3 extents, but has {count}", node.key)))
            }
        }
    }

    fn declared_arguments(&self) -> Vec<Member> {
        let parameters =
            (0..self.argument_count).filter(|&slot| self.declarations[slot].symbol.is_none());
        parameters.filter_map(|slot| self.declared(slot)).collect()
    }

    /// `None` for a var with no type.
    fn declared(&self, slot: Slot) -> Option<Member> {
        let declaration = &self.declarations[slot];
        match declaration.buffer {
            Some(_) => Some(Member::Pointer(slot, None)),
            None => declaration.scalar.map(|scalar| Member::Scalar(slot, scalar)),
        }
    }

    fn member(&self, node: Node) -> Result<Member> {
        if node.value().is_array() {
            return Ok(Member::Struct(node.list(|item| self.member(item))?));
        }
        if node.value().is_table() {
            let table = node.table(&["type", "value"])?;
            let value = self.scope.expression(table.require("value")?)?;
            return Ok(Member::Typed(value, table.require("type")?.choice(&scalar::TYPES)?));
        }
        let text = node.value().as_str().unwrap_or_default().trim();
        if let Some(member) = self.scope.slot(text).and_then(|slot| self.declared(slot)) {
            return Ok(member);
        }
        if let Some((name, elements)) = text.split_once('+')
            && let Some(slot) = self.scope.slot(name).filter(|&slot| self.scope.is_buffer(slot))
        {
            let elements = self.scope.parse(node, elements.trim(), Division::Truncating)?;
            return Ok(Member::Pointer(slot, Some(elements)));
        }
        self.scope.expression(node).map(Member::Untyped).map_err(|problem| {
            if !is_identifier(text) {
                return problem;
            }
            node.problem(format!("unknown name `{text}`{}", suggest(text, self.scope.names())))
        })
    }
}
