//! Allocations that pass from one run to the next.

use std::sync::Arc;

use warpcheck_core::Dim3;
use warpcheck_isa::Row;

use super::Block;
use super::grid::thread_indices;

#[derive(Default)]
pub struct Spares {
    blocks: Vec<Block>,
    thread_indices: Option<(Dim3, Arc<[[Row; 3]]>)>,
}

impl Spares {
    const MAX_BLOCKS: usize = 16;
    /// A block that has recursed deeper gives its memory back.
    const MAX_FRAMES: usize = 64;

    pub fn block(&mut self) -> Block {
        self.blocks.pop().unwrap_or_default()
    }

    pub fn keep(&mut self, blocks: impl Iterator<Item = Block>) {
        let small = blocks
            .filter(|block| block.warps.iter().all(|warp| warp.frames.len() <= Self::MAX_FRAMES));
        self.blocks.extend(small.take(Self::MAX_BLOCKS - self.blocks.len()));
    }

    pub fn thread_indices(&mut self, block: Dim3) -> Arc<[[Row; 3]]> {
        self.thread_indices.take_if(|(known, _)| *known != block);
        Arc::clone(
            &self.thread_indices.get_or_insert_with(|| (block, thread_indices(block).into())).1,
        )
    }
}
