//! Times a plan as a host program would run it: no canaries, and only the copies that it needs.

use std::sync::Arc;

use warpcheck_core::{Contents, Outcome, Plan, Program, Request, Role};

use crate::batch::Batch;
use crate::faults;
use crate::image::Variant;
use crate::layout::Layout;
use crate::protocol::Script;
use crate::round::{self, Round};
use crate::{Gpu, Timing};

impl Gpu {
    /// Runs `plan` once, and returns how long it took, or the outcome if it did not finish.
    ///
    /// The first run of a kernel is slow: take the median of several.
    pub fn time(
        &mut self,
        program: &Arc<Program>,
        plan: &Plan,
        request: &Request,
    ) -> Result<Timing, Box<Outcome>> {
        let batch = self.batch(program, &[plan], request.deadline);
        if let Some(stop) = faults::refuse(&batch.pool.device, batch.unit, plan) {
            return Err(stop.outcome(String::new()));
        }
        time(&batch, plan).map_err(|halt| batch.explain(&halt, plan, halt.launch))
    }
}

fn time(&Batch { pool, unit, deadline, .. }: &Batch, plan: &Plan) -> round::Result<Timing> {
    let layout = Layout::new(unit, plan, 0, Variant::FIRST);
    let mut script = Script { stack: plan.stack, timed: true, ..unit.script() };
    layout.reserve(&mut script);
    let mut round = Round::new(pool, unit, script, deadline);
    (0..unit.variables.len()).for_each(|variable| round.reset(variable));
    let buffers = || plan.buffers.iter().zip(layout.images.iter().map(|it| it.without_canaries()));
    for (buffer, image) in buffers().filter(|(it, _)| it.contents != Contents::Uninitialized) {
        round.upload(&image, (&buffer.contents).into())?;
    }
    layout.add_steps(&mut round, &plan.steps)?;
    for (_, image) in buffers().filter(|(it, _)| matches!(it.role, Role::Out | Role::InOut)) {
        round.download(&image)?;
    }
    Ok(round.finish()?.timing)
}
