//! Judges results against a reference, or against those of another run.

use std::sync::Arc;

use warpcheck_core::{BufferId, Bytes, Element, Finding, Role, Scalar};
use warpcheck_data::{Tolerance, Wanted};

use super::mismatch::Comparison;
use super::{Case, Stop};

type Reference = Box<dyn FnOnce(&mut [Arc<Bytes>]) -> Result<(), String> + Send>;
type Normalize = Box<dyn Fn(&mut [Arc<Bytes>]) -> Result<(), String> + Send>;

/// What a case has said of its results.
#[derive(Default)]
pub(crate) struct Oracle {
    pub(super) tolerances: Vec<(BufferId, Tolerance)>,
    pub(super) reference: Option<Reference>,
    pub(super) normalize: Option<Normalize>,
    /// The buffers of which something is expected after the steps so far.
    pub(super) awaited: Vec<BufferId>,
    pub(super) pending: Vec<Expectation>,
    /// The expectations that have been checked.
    pub checked: Vec<Expectation>,
    /// Whether anything at all was compared.
    pub has_compared: bool,
}

pub(crate) struct Expectation {
    pub buffer: BufferId,
    pub wanted: Wanted,
}

impl Case {
    /// Checks the final results.
    pub(super) fn judge(&mut self) -> Result<(), Stop> {
        self.run_reference()?;
        self.meet_expectations()
    }

    /// Turns the reference into expectations, and says whether there are any.
    pub(crate) fn run_reference(&mut self) -> Result<bool, Stop> {
        if let Some(reference) = self.oracle.reference.take().filter(|_| self.compares()) {
            let mut buffers = self.initial_contents();
            self.call_hook("reference", reference, &mut buffers)?;
            let expect = |(buffer, _): (BufferId, Scalar)| Expectation {
                buffer,
                wanted: Wanted::Elements(Arc::clone(&buffers[buffer.0]), Tolerance::EXACT),
            };
            let expectations: Vec<_> = self.results().map(expect).collect();
            self.oracle.pending.extend(expectations);
        }
        Ok(!self.oracle.pending.is_empty())
    }

    pub(super) fn meet_expectations(&mut self) -> Result<(), Stop> {
        self.oracle.awaited.clear();
        let mut pending = std::mem::take(&mut self.oracle.pending);
        if pending.is_empty() || !self.compares() {
            return Ok(());
        }
        let got = self.normalized(self.session.buffers.clone())?;
        let mut want = self.session.buffers.clone();
        for Expectation { buffer, wanted } in &pending {
            if let Wanted::Elements(elements, _) = wanted {
                want[buffer.0] = Arc::clone(elements);
            }
        }
        let want = self.normalized(want)?;
        let mut findings = Vec::new();
        for Expectation { buffer, wanted } in &mut pending {
            let declared = &self.plan.buffers[buffer.0];
            let Element::Scalar(scalar) = declared.element else { continue };
            if let Wanted::Elements(..) = wanted {
                *wanted = self.like(*buffer, scalar, &want);
            }
            let comparison = Comparison::reference(&declared.name);
            findings.extend(comparison.check(scalar, &got[buffer.0], wanted, self.last_block()));
        }
        self.oracle.has_compared = true;
        self.oracle.checked.extend(pending);
        self.raise_unless_waived(findings)
    }

    /// The results that no expectation covers.
    pub(crate) fn unchecked_results(&self) -> impl Iterator<Item = BufferId> {
        let is_checked = |id: &BufferId| self.oracle.checked.iter().any(|it| it.buffer == *id);
        self.results().map(|(id, _)| id).filter(move |id| !is_checked(id))
    }

    /// Where `buffers` differ from those of `other`, which is another run of the same input.
    pub(crate) fn differences(
        &self,
        other: &Self,
        buffers: &[BufferId],
        between: &'static str,
    ) -> Result<Vec<Finding>, Stop> {
        let (ours, theirs) = (&self.session.buffers, &other.session.buffers);
        let finished = ours.len() == theirs.len() && !ours.is_empty();
        if !finished || buffers.iter().all(|id| ours[id.0] == theirs[id.0]) {
            return Ok(Vec::new());
        }
        let (got, want) = (self.normalized(ours.clone())?, self.normalized(theirs.clone())?);
        let differing = |(id, scalar): (BufferId, Scalar)| {
            let comparison = Comparison::runs(&self.plan.buffers[id.0].name, between);
            comparison.check(scalar, &got[id.0], &self.like(id, scalar, &want), None)
        };
        Ok(self.results().filter(|(id, _)| buffers.contains(id)).filter_map(differing).collect())
    }

    /// The buffers of numbers whose final contents count.
    pub(crate) fn results(&self) -> impl Iterator<Item = (BufferId, Scalar)> {
        self.plan.buffers.iter().enumerate().filter_map(|(index, buffer)| {
            match (buffer.role, buffer.element) {
                (Role::Out | Role::InOut, Element::Scalar(scalar)) => {
                    Some((BufferId(index), scalar))
                }
                _ => None,
            }
        })
    }

    /// What is within the tolerance of one of `buffers`.
    fn like(&self, id: BufferId, scalar: Scalar, buffers: &[Arc<Bytes>]) -> Wanted {
        let stated = self.oracle.tolerances.iter().rfind(|(buffer, _)| *buffer == id);
        let tolerance =
            stated.map_or_else(|| Tolerance::default_for(scalar), |(_, stated)| *stated);
        Wanted::Elements(Arc::clone(&buffers[id.0]), tolerance)
    }

    fn normalized(&self, mut buffers: Vec<Arc<Bytes>>) -> Result<Vec<Arc<Bytes>>, Stop> {
        if let Some(normalize) = &self.oracle.normalize {
            self.call_hook("normalize", normalize, &mut buffers)?;
        }
        Ok(buffers)
    }

    fn last_block(&self) -> Option<usize> {
        self.plan.launches().last().map(|launch| launch.block.count() as usize)
    }

    pub(super) fn call_hook(
        &self,
        name: &str,
        hook: impl FnOnce(&mut [Arc<Bytes>]) -> Result<(), String>,
        buffers: &mut [Arc<Bytes>],
    ) -> Result<(), Stop> {
        hook(buffers).map_err(Stop::Error)?;
        let mut pairs = self.plan.buffers.iter().zip(&*buffers);
        match pairs.find(|(declared, bytes)| declared.size() != bytes.len() as u64) {
            Some((it, _)) => {
                Err(Stop::Error(format!("`{name}` changed the length of `{}`", it.name)))
            }
            None => Ok(()),
        }
    }
}
