//! Tapes as a proptest strategy.
//!
//! Only a case knows what a tape's choices mean, so the value tree learns it from the test: each
//! candidate that fails hands its [`Trace`] back, and the next candidates are made from that.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proptest::prelude::Rng;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use crate::sample::{Scale, TEXTURES, style_of_input};
use crate::shrink::Shrinker;
use crate::{Tape, Trace};

/// What came of trying a simpler input.
#[derive(Debug)]
pub enum Attempt {
    /// It fails in the same way.
    Fails(Trace),
    /// It passes, or fails in another way.
    Differs,
    /// Shrinking has cost enough.
    GiveUp,
}

/// The endless sequence of inputs that `seed` stands for, cheapest first.
pub fn tapes(seed: u64) -> impl Iterator<Item = Tape> {
    let mut runner = runner(seed);
    let start = runner.rng().next_u64() % TEXTURES;
    (0..).map_while(move |index| {
        let (scale, texture) = style_of_input(index, start);
        Some(Tapes { scale, texture }.new_tree(&mut runner).ok()?.current)
    })
}

/// Tries ever simpler inputs, starting from one that fails. The last to fail is the simplest.
pub fn shrink(failing: Trace, attempt: &mut dyn FnMut(&Tape) -> Attempt) {
    let tree = TapeTree::new(failing.tape());
    let (known, attempt) = (Cell::new(Some(failing)), RefCell::new(attempt));
    // The error that this returns is the failure that the caller already holds.
    let _ = runner(0).run_one(tree, |candidate| {
        let outcome =
            known.take().map_or_else(|| attempt.borrow_mut()(&candidate.tape), Attempt::Fails);
        let fails = matches!(outcome, Attempt::Fails(_));
        candidate.reply.replace(outcome);
        if fails { Err(TestCaseError::fail("the finding remains")) } else { Ok(()) }
    });
}

fn runner(seed: u64) -> TestRunner {
    let config = Config {
        failure_persistence: None,
        max_shrink_iters: u32::MAX - 1,
        max_shrink_time: 0,
        ..Config::default()
    };
    let seed = [seed.to_le_bytes(); 4].concat();
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &seed))
}

/// Random tapes of one scale and texture.
#[derive(Debug)]
struct Tapes {
    scale: Scale,
    texture: u64,
}

impl Strategy for Tapes {
    type Tree = TapeTree;
    type Value = Candidate;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let rest = Some((self.scale, runner.rng().next_u64() / TEXTURES * TEXTURES + self.texture));
        Ok(TapeTree::new(Tape { rest, ..Tape::default() }))
    }
}

/// A tape to test, and where to say what came of it.
#[derive(Debug)]
struct Candidate {
    tape: Tape,
    reply: Rc<RefCell<Attempt>>,
}

struct TapeTree {
    current: Tape,
    reply: Rc<RefCell<Attempt>>,
    shrinker: Shrinker,
}

impl TapeTree {
    fn new(current: Tape) -> Self {
        Self { current, reply: Rc::new(Attempt::Differs.into()), shrinker: Shrinker::default() }
    }

    fn advance(&mut self) -> bool {
        let next = match self.reply.replace(Attempt::Differs) {
            Attempt::Fails(trace) => {
                self.shrinker.accept(trace);
                self.shrinker.next()
            }
            Attempt::Differs => self.shrinker.next(),
            Attempt::GiveUp => None,
        };
        let advanced = next.is_some();
        self.current = next.unwrap_or_else(|| self.shrinker.best());
        advanced
    }
}

impl ValueTree for TapeTree {
    type Value = Candidate;

    fn current(&self) -> Candidate {
        Candidate { tape: self.current.clone(), reply: Rc::clone(&self.reply) }
    }

    fn simplify(&mut self) -> bool {
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        self.advance()
    }
}
