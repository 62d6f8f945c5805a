//! From a failing input to a report.

use warpcheck_core::{Kind, Unchecked};

use super::probe::{Examined, Method, Probe};
use super::tally::Tally;
use super::{Runner, Worker, lock};
use crate::case::{Origin, Stop};
use crate::report::describe_scalars;
use crate::{Coverage, Device, Report, Saved};

impl Runner {
    /// The report on inputs that all passed but for the last, if that is `failure`.
    pub(crate) fn report(&self, tally: Tally, failure: Option<Box<Examined>>) -> Report {
        let mut report = Report::of(&self.check, self.device);
        (report.runs, report.steps) = (tally.runs, tally.steps);
        report.context.most_steps = tally.most_steps;
        (report.waived, report.notes) = (tally.waived, tally.notes);
        report.kernels = self.base.kernels().iter().map(|it| it.name.to_string()).collect();
        match failure.map(|failure| self.seek_hang(*failure)) {
            None => report,
            Some(failure) if failure.trial.kind().is_none() => self.describe(report, &failure),
            Some(failure) => self.with_worker(|worker| self.explain(worker, report, failure)),
        }
    }

    /// The optimizer may turn an endless loop into a very long one, which `-G` leaves provable.
    fn seek_hang(&self, failure: Examined) -> Examined {
        let is_spent =
            matches!(failure.trial.end, Err(Stop::Unchecked(Unchecked::BudgetExhausted { .. })));
        let probe = self.debug_probe(0).filter(|_| is_spent);
        let debug = probe.map(|probe| self.with_worker(|it| self.probe(it, probe, &failure.input)));
        debug.filter(|debug| debug.trial.kind().is_some()).unwrap_or(failure)
    }

    /// Puts a failure in a report as it is.
    pub(super) fn describe(&self, report: Report, failure: &Examined) -> Report {
        let mut report = match &failure.trial.end {
            Ok(()) => report,
            Err(stop) => report.stopped(stop),
        };
        // What is wrong with the source is wrong for every input.
        let Examined { input, trial, .. } = failure;
        if trial.case.session.program.is_some() || !trial.case.session.variant.has_failed() {
            report.show_input(&trial.case);
        }
        if let Origin::Example(example) = &input.origin {
            report.context.provenance = Some(format!("the example \"{}\"", example.name));
        }
        report
    }

    fn explain(&self, worker: &Worker, report: Report, failure: Examined) -> Report {
        let found_at = describe_scalars(&failure.trial.case.draws);
        let (failure, note) = self.replay_on_engine(worker, failure, &found_at);
        let mut failure = self.minimize(worker, failure);
        let notes = [note, self.name_builds(worker, &failure), sampling_note(&failure)];
        notes.into_iter().flatten().for_each(|note| failure.trial.add_note(note));
        let mut report = self.describe(report, &failure);
        if failure.trial.kind() == Some(Kind::CompilerFailure) {
            return report;
        }
        let shrunk = &report.context.scalars;
        let changed = found_at.split(", ").filter(|it| !shrunk.split(", ").any(|same| same == *it));
        let changed = changed.collect::<Vec<_>>().join(", ");
        report.context.shrunk_from = Some(changed).filter(|changed| !changed.is_empty());
        if let Origin::Saved(example) = &failure.input.origin {
            report.context.provenance = Some("a saved failure".to_owned());
            report.saved = Some(example.name.clone().into());
        } else if let (Origin::Tape(_), Some(folder)) =
            (&failure.input.origin, self.check.failures_folder())
        {
            match Saved::write(&folder, &self.check, &failure.input, &failure.trial) {
                Ok(path) => report.saved = Some(path),
                Err(error) => report.notes.push(format!("the input was not saved: {error}")),
            }
        }
        report
    }

    /// The GPU knows no lines, and each fault costs it a process, so the engine takes over if it can.
    fn replay_on_engine(
        &self,
        worker: &Worker,
        failure: Examined,
        found_at: &str,
    ) -> (Examined, Option<String>) {
        let finding = &failure.trial.findings()[0];
        let ran = failure.trial.case.session.refused.is_none()
            && !matches!(finding.kind, Kind::CompilerFailure | Kind::InvalidLaunch);
        if failure.probe.device == Device::Cpu || !ran {
            return (failure, None);
        }
        let probe = Probe { device: Device::Cpu, ..failure.probe };
        let mut replay = self.probe(worker, probe, &failure.input);
        let thorough = Some(probe.using(Method::Thorough));
        for probe in [thorough, self.debug_probe(replay.trial.case.session.steps)] {
            let again = probe.filter(|_| replay.trial.end.is_ok());
            let again = again.map(|probe| self.probe(worker, probe, &failure.input));
            replay = again.filter(|it| it.trial.kind().is_some()).unwrap_or(replay);
        }
        match &replay.trial.end {
            Err(Stop::Found(_)) => {
                let at =
                    if found_at.is_empty() { String::new() } else { format!(" at {found_at}") };
                let note =
                    format!("gpu: {}{at}; the rest is the engine's account", finding.message);
                (replay, Some(note))
            }
            Ok(()) => (failure, Some("the engine passes this input".to_owned())),
            Err(stop) => (failure, Some(format!("the engine cannot explain it: {stop}"))),
        }
    }

    /// Says on which side of a failure each build is.
    fn name_builds(&self, worker: &Worker, failure: &Examined) -> Option<String> {
        if matches!(failure.probe.method, Method::Debug | Method::DebugSample) {
            return Some("build: `-G`; the optimizer hides this fault in the default build".into());
        }
        if self.builds.is_empty() {
            return None;
        }
        let probe = Probe { device: failure.probe.device, ..self.plain_probe() };
        let others = self.builds.iter().enumerate().map(|(at, build)| (Method::Build(at), build));
        let (mut failing, mut passing) = (Vec::new(), Vec::new());
        for (method, build) in std::iter::once((Method::Plain, &self.base)).chain(others) {
            let is_known = std::sync::Arc::ptr_eq(build, &failure.trial.case.session.variant);
            let passes =
                || self.probe(worker, probe.using(method), &failure.input).trial.end.is_ok();
            if !is_known && passes() { &mut passing } else { &mut failing }.push(build.title());
        }
        Some(match &passing[..] {
            [] => "build: every build fails".to_owned(),
            _ => {
                format!("build: fails in {}; passes in {}", failing.join(", "), passing.join(", "))
            }
        })
    }

    /// The lines of the default build that the engines have run.
    pub(crate) fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for program in self.base.programs() {
            let idle = lock(&self.idle);
            let reaches = idle.iter().flat_map(|worker| lock(&worker.engine).coverage(&program));
            coverage.add(&program, reaches);
        }
        coverage
    }
}

fn sampling_note(failure: &Examined) -> Option<String> {
    let note = "this input is too large to hold, so it ran on a sample of blocks";
    failure.trial.case.session.is_oversized.then(|| note.to_owned())
}
