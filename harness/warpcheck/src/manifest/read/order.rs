//! Orders vars and scalars so that each is drawn after those that it depends on.

use crate::manifest::error::Result;
use crate::manifest::expression::{Expression, Slot};
use crate::manifest::model::Declaration;

pub(super) fn draw_order(declarations: &[Declaration]) -> Result<Vec<Slot>> {
    let mut walk = Walk {
        declarations,
        path: Vec::new(),
        is_placed: vec![false; declarations.len()],
        order: Vec::new(),
    };
    for slot in (0..declarations.len()).filter(|&slot| declarations[slot].buffer.is_none()) {
        walk.place(slot)?;
    }
    Ok(walk.order)
}

struct Walk<'a> {
    declarations: &'a [Declaration],
    /// The declarations that wait for the one being placed.
    path: Vec<Slot>,
    is_placed: Vec<bool>,
    order: Vec<Slot>,
}

impl Walk<'_> {
    fn place(&mut self, slot: Slot) -> Result<()> {
        if self.is_placed[slot] {
            return Ok(());
        }
        let declaration = &self.declarations[slot];
        if let Some(start) = self.path.iter().position(|&waiting| waiting == slot) {
            let cycle = self.path[start..].iter().chain([&slot]);
            let names: Vec<_> = cycle.map(|&slot| self.declarations[slot].name.as_str()).collect();
            return Err(declaration.line.problem(format!(
                "`{}` depends on itself, in the cycle {}",
                declaration.name,
                names.join(" -> ")
            )));
        }
        self.path.push(slot);
        for used in declaration.domain.expressions().flat_map(Expression::slots) {
            self.place(used)?;
        }
        self.path.pop();
        self.is_placed[slot] = true;
        self.order.push(slot);
        Ok(())
    }
}
