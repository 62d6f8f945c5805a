//! Saying what the results should be.

use std::borrow::Borrow;
use std::fmt::{Debug, Display};
use std::sync::Arc;

use bytemuck::Pod;
use warpcheck_core::{BufferId, Bytes, Finding, Kind, Role, Scalar, Step};
use warpcheck_data::{Numeric, Tolerance, Wanted};

use super::mismatch::Comparison;
use super::{Buffer, Case, Compare, Expectation, Stop, or_stop, pool};

impl Case {
    /// Whether results will be compared. Some runs seek only faults, and there a costly reference
    /// may be skipped. The methods that take an iterator skip it by themselves.
    pub fn compares(&self) -> bool {
        self.session.aim.compare != Compare::Never && !self.session.aim.request.sampled
    }

    /// Sets how far a buffer's results may be from the reference, or from those of another run.
    pub fn tolerance(&mut self, buffer: impl Into<BufferId>, tolerance: Tolerance) {
        self.oracle.tolerances.push((buffer.into(), tolerance));
    }

    /// After the launches so far, `buffer` must hold these elements, within its tolerance.
    pub fn expect<T: Numeric>(
        &mut self,
        buffer: &Buffer<T>,
        wanted: impl IntoIterator<Item = impl Borrow<T>>,
    ) {
        let wanted = self.compares().then(|| {
            let (mut wanted, mut given) = (wanted.into_iter(), 0);
            let bytes = pool::filled(buffer.len() * size_of::<T>(), &mut |bytes| {
                let pairs = bytes.elements_mut::<T>().iter_mut().zip(&mut wanted);
                given = pairs.map(|(slot, element)| *slot = *element.borrow()).count();
            });
            self.require_len(buffer.id(), given + wanted.take(1).count());
            Wanted::Elements(bytes, Tolerance::EXACT)
        });
        self.add_expectation(buffer.id(), wanted);
    }

    /// As [`Case::expect`], with each element's exact value and the error that it may have.
    /// An infinity matches where a value within the bound overflows the type.
    pub fn expect_within<T: Numeric>(
        &mut self,
        buffer: &Buffer<T>,
        wanted: impl IntoIterator<Item = (f64, f64)>,
    ) {
        let wanted = self.compares().then(|| {
            let bounds: Vec<_> = wanted.into_iter().take(buffer.len() + 1).collect();
            self.require_len(buffer.id(), bounds.len());
            Wanted::Bounded(bounds)
        });
        self.add_expectation(buffer.id(), wanted);
    }

    /// As [`Case::expect`], for structs, which must be equal.
    pub fn expect_eq<T: Pod + PartialEq + Debug>(
        &mut self,
        buffer: &Buffer<T>,
        wanted: impl IntoIterator<Item = T>,
    ) {
        let got = self.read(buffer);
        if !self.compares() {
            return;
        }
        let wanted: Vec<_> = wanted.into_iter().take(got.len() + 1).collect();
        self.require_len(buffer.id(), wanted.len());
        let mut wrong = (0..got.len()).filter(|&index| got[index] != wanted[index]);
        if let Some(first) = wrong.next() {
            let name = &self.plan.buffers[buffer.id().0].name;
            let (got, want) = (&got[first], &wanted[first]);
            let finding = Comparison::reference(name)
                .finding(1 + wrong.count(), wanted.len(), "")
                .note(format!("first: {name}[{first}] is {got:?}, not {want:?}"));
            or_stop(self.raise_unless_waived(vec![finding]));
        }
    }

    /// As [`Case::expect_within`], for numbers that the host has: a field of structs, or a sum.
    pub fn compare(
        &mut self,
        name: &str,
        got: impl IntoIterator<Item = f64>,
        wanted: impl IntoIterator<Item = (f64, f64)>,
    ) {
        if !self.compares() {
            return;
        }
        let got: Vec<_> = got.into_iter().collect();
        let bounds: Vec<_> = wanted.into_iter().take(got.len() + 1).collect();
        if bounds.len() != got.len() {
            self.abort(wrong_len(name, got.len(), bounds.len()));
        }
        self.oracle.has_compared = true;
        let (wanted, got) = (Wanted::Bounded(bounds), bytemuck::cast_slice(&got));
        let finding = Comparison::reference(name).check(Scalar::F64, got, &wanted, None);
        or_stop(self.raise_unless_waived(finding.into_iter().collect()));
    }

    /// An invariant: unless it `holds`, the input is a `mismatch` with this message.
    /// Put what the message says of this one input after a colon.
    pub fn ensure(&mut self, holds: bool, message: impl Display) {
        self.oracle.has_compared = true;
        if !holds && self.compares() {
            let finding = Finding::new(Kind::Mismatch, format!("broken invariant: {message}"));
            or_stop(self.raise_unless_waived(vec![finding]));
        }
    }

    /// Gives a function that computes all results at once. It is called only if they are needed,
    /// with every buffer's initial contents, in order, and zeros where one is uninitialized. It
    /// leaves in each `out` and `inout` buffer what that should hold at the end.
    pub fn reference(
        &mut self,
        reference: impl FnOnce(&mut [Arc<Bytes>]) -> Result<(), String> + Send + 'static,
    ) {
        self.oracle.reference = Some(Box::new(reference));
    }

    /// Gives a function that puts every buffer, in order, in a canonical form. It is applied to
    /// each side before any comparison, for results such as queues whose order is free.
    pub fn normalize(
        &mut self,
        normalize: impl Fn(&mut [Arc<Bytes>]) -> Result<(), String> + Send + 'static,
    ) {
        self.oracle.normalize = Some(Box::new(normalize));
    }

    fn require_len(&self, buffer: BufferId, given: usize) {
        let buffer = &self.plan.buffers[buffer.0];
        if given as u64 != buffer.len {
            self.abort(wrong_len(&buffer.name, buffer.len as usize, given));
        }
    }

    /// The plan is the same whether or not anything is `wanted`, so that its faults are too.
    fn add_expectation(&mut self, buffer: BufferId, wanted: Option<Wanted>) {
        if self.plan.buffers[buffer.0].role == Role::Scratch {
            self.plan.steps.push(Step::Read(buffer));
        }
        self.oracle.awaited.push(buffer);
        self.oracle.pending.extend(wanted.map(|wanted| Expectation { buffer, wanted }));
    }

    /// Checks what is expected so far, before a further step changes it.
    pub(super) fn settle_expectations(&mut self) {
        if !self.oracle.awaited.is_empty() {
            self.plan.steps.extend(self.oracle.awaited.drain(..).map(Step::Read));
            self.catch_up().map(drop).unwrap_or_else(|stop: Stop| stop.raise());
        }
    }
}

fn wrong_len(name: &str, len: usize, given: usize) -> String {
    let given = if given > len { "more".to_owned() } else { given.to_string() };
    format!("`{name}` has {len} elements, but its reference gives {given}")
}
