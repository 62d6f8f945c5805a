//! Lays basic blocks out in a weak topological order: each after all that lead to it, and each
//! loop in one piece. Running the lanes that are furthest behind then reconverges a warp.

use std::ops::Range;

use crate::code::{Action, Op};

/// Loops nested deeper than this keep the order of the PTX, which costs only speed.
const MAX_NESTING: usize = 64;

/// A function's ops in their final order.
pub struct Code {
    pub ops: Vec<Op>,
    pub blocks: Vec<BasicBlock>,
    /// The ops of each outermost loop.
    pub loops: Vec<Range<u32>>,
}

pub struct BasicBlock {
    pub ops: Range<u32>,
    pub predecessors: Vec<usize>,
}

/// Block 0 is the entry. Each block ends in an op that has targets, which are block numbers.
pub fn lay_out(mut blocks: Vec<Vec<Op>>) -> Code {
    let successors: Vec<Vec<usize>> = blocks
        .iter()
        .map(|ops| ops.last().and_then(|op| op.action.targets()).unwrap_or_default())
        .map(|targets| targets.iter().map(|&block| block as usize).collect())
        .collect();
    let mut sorter = Sorter {
        successors: &successors,
        state: vec![State::Unvisited; blocks.len()],
        order: Vec::new(),
        loops: Vec::new(),
    };
    sorter.place(&[0], 0);
    let Sorter { order, loops, .. } = sorter;

    let mut code = Code { ops: Vec::new(), blocks: Vec::new(), loops: Vec::new() };
    let mut position = vec![0; blocks.len()];
    for (index, &block) in order.iter().enumerate() {
        let mut ops = std::mem::take(&mut blocks[block]);
        let next = order.get(index + 1);
        ops.pop_if(
            |op| matches!(op.action, Action::Jump(target) if Some(&(target as usize)) == next),
        );
        let start = code.ops.len() as u32;
        code.ops.append(&mut ops);
        code.blocks
            .push(BasicBlock { ops: start..code.ops.len() as u32, predecessors: Vec::new() });
        position[block] = index;
    }
    for (index, &block) in order.iter().enumerate() {
        for &successor in &successors[block] {
            code.blocks[position[successor]].predecessors.push(index);
        }
    }
    for target in code.ops.iter_mut().flat_map(|op| op.action.targets_mut()) {
        *target = code.blocks[position[*target as usize]].ops.start;
    }
    let ops_of =
        |span: Range<usize>| code.blocks[span.start].ops.start..code.blocks[span.end - 1].ops.end;
    code.loops = loops.into_iter().map(ops_of).collect();
    let mut run = 0u16;
    for op in code.ops.iter_mut().rev() {
        run = if matches!(op.action, Action::Compute(_)) && op.guard.is_none() {
            run.saturating_add(1)
        } else {
            0
        };
        op.run = run;
    }
    code
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unvisited,
    /// On the stack of the search, at this height.
    Open(usize),
    Closed,
}

struct Sorter<'a> {
    successors: &'a [Vec<usize>],
    state: Vec<State>,
    order: Vec<usize>,
    /// Spans of `order`.
    loops: Vec<Range<usize>>,
}

impl Sorter<'_> {
    /// Appends the unvisited blocks that `roots` lead to.
    fn place(&mut self, roots: &[usize], nesting: usize) {
        for mut component in self.components(roots).into_iter().rev() {
            let (header, start) = (component[0], self.order.len());
            let is_loop = component.len() > 1 || self.successors[header].contains(&header);
            self.order.push(header);
            if nesting == MAX_NESTING {
                component[1..].sort_unstable();
                self.order.extend(&component[1..]);
            } else if is_loop {
                // With the header closed, what cycles remain are the inner loops.
                for &block in &component[1..] {
                    self.state[block] = State::Unvisited;
                }
                self.place(&self.successors[header], nesting + 1);
            }
            if is_loop && nesting == 0 {
                self.loops.push(start..self.order.len());
            }
        }
    }

    /// Strongly connected components in reverse topological order, each with its entry first.
    /// This is the path-based algorithm, with its own stack so that long functions fit.
    fn components(&mut self, roots: &[usize]) -> Vec<Vec<usize>> {
        let (mut components, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
        let mut path = vec![(None, roots.iter())];
        while let Some((height, successors)) = path.last_mut() {
            match successors.next().map(|&block| (block, self.state[block])) {
                Some((block, State::Unvisited)) => {
                    self.state[block] = State::Open(open.len());
                    boundaries.push(open.len());
                    path.push((Some(open.len()), self.successors[block].iter()));
                    open.push(block);
                }
                Some((_, State::Open(height))) => {
                    while boundaries.pop_if(|top| *top > height).is_some() {}
                }
                Some((_, State::Closed)) => {}
                None => {
                    if let Some(start) = boundaries.pop_if(|top| Some(*top) == *height) {
                        let component = open.split_off(start);
                        component.iter().for_each(|&block| self.state[block] = State::Closed);
                        components.push(component);
                    }
                    path.pop();
                }
            }
        }
        components
    }
}
