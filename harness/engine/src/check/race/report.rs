//! Describes a race. Shadow memory keeps no instruction of the earlier access, only its stamp, so
//! a replay on the same schedule watches for that stamp.

use warpcheck_core::{Finding, Kind, Site};

use super::shadow::Conflict;
use super::timeline::slice_and_lane;
use super::uses::Use;
use crate::check::bounds::Direction;
use crate::exec::Exec;
use crate::lanes;
use crate::memory::{Footprint, Object, ObjectKind, Place};

const FENCE_HELP: &str = "if a flag or a lock hands this over, the writer needs `__threadfence()` before it \
    signals and the reader one after it sees the signal, all at device scope";

/// The first race on one object. Later ones are only counted.
#[derive(Clone)]
pub struct Race {
    /// Its position among the findings.
    pub finding: usize,
    place: Place,
    launch: usize,
    conflict: Conflict,
    repeats: u64,
    /// Found by the replay.
    earlier: Option<Site>,
}

fn verb(kind: Use) -> &'static str {
    match kind {
        Use::Read => "reads",
        Use::Write | Use::Echo => "writes",
        Use::BlockRead | Use::DeviceRead => "atomically reads",
        Use::BlockWrite | Use::DeviceWrite => "atomically updates",
        Use::InFlight => "starts an asynchronous copy to",
    }
}

fn noun(kind: Use) -> &'static str {
    match kind {
        Use::Read => "read",
        Use::Write | Use::Echo => "write",
        Use::BlockRead | Use::DeviceRead => "atomic read",
        Use::BlockWrite | Use::DeviceWrite => "atomic update",
        Use::InFlight => "asynchronous copy",
    }
}

impl Race {
    /// Adds what `replayed`, this race after a replay, knows of the earlier access.
    pub fn complete(&self, replayed: Self, finding: &mut Finding) {
        finding.sites.extend(replayed.earlier);
        if let [later, earlier] = &finding.sites[..]
            && let (Some(later), Some(earlier)) = (later.chain.first(), earlier.chain.first())
            && (&later.file, later.line) == (&earlier.file, earlier.line)
            && !self.conflict.later_use.is_strong()
            && finding.help.as_deref() != Some(FENCE_HELP)
        {
            finding.help =
                Some("if threads update the same element, make the update atomic".into());
        }
        if self.repeats > 0 {
            finding.notes.push(format!(
                "it races {}, at these or other lines",
                crate::check::count(self.repeats, "more time")
            ));
        }
    }
}

impl Exec<'_> {
    /// Notes a race. It does not stop the run.
    #[cold]
    pub fn report_race(&mut self, footprint: &Footprint, conflict: Conflict) {
        let (place, launch) = (footprint.place, self.grid.index);
        let Some(Object { name, .. }) =
            self.object(place).filter(|object| object.kind != ObjectKind::Reserved)
        else {
            return;
        };
        let log = &self.machine.log;
        match log
            .races
            .iter()
            .position(|race| log.findings[race.finding].object.as_deref() == Some(name))
        {
            Some(known) => self.machine.log.races[known].repeats += 1,
            None => {
                let finding = self.describe_race(footprint, conflict);
                let log = &mut self.machine.log;
                log.races.push(Race {
                    finding: log.findings.len(),
                    place,
                    launch,
                    conflict,
                    repeats: 0,
                    earlier: None,
                });
                log.findings.push(Finding { launch: Some(launch), ..finding });
            }
        }
    }

    fn describe_race(&self, footprint: &Footprint, conflict: Conflict) -> Finding {
        let place = footprint.place;
        let Conflict { earlier_use, later_use, .. } = conflict;
        let object = self.object(place).expect("frames have no shadow");
        let spelled = object.spell(conflict.offset, footprint);
        let accesses = match (noun(earlier_use), noun(later_use)) {
            (earlier, _) if conflict.is_cached => format!("a {earlier} and then a cached read"),
            (earlier, later) if earlier == later => format!("two unordered {later}s"),
            (earlier, later) => format!("an unordered {earlier} and {later}"),
        };
        let space = if matches!(place, Place::Shared(_)) { "shared" } else { "global" };
        let (why, help) = self.explain_race(place, conflict);
        let finding = Finding::new(
            Kind::DataRace,
            format!("`{}` has {accesses} of {spelled}", self.grid.name()),
        )
        .about(&*object.name)
        .at(self.site(conflict.lane, format!("{} {spelled}", verb(later_use))))
        .note(format!("access: {space}, byte {} of `{}`", conflict.offset, object.name))
        .note(why);
        Finding { help: help.map(String::from), ..finding }
    }

    fn explain_race(
        &self,
        place: Place,
        Conflict { earlier, earlier_use, later_use, is_cached, .. }: Conflict,
    ) -> (&'static str, Option<&'static str>) {
        let owner = self.machine.timeline.owner(slice_and_lane(earlier).0);
        if is_cached {
            (
                "the read-only cache does not see writes of the same launch, even after a barrier",
                Some("drop `__ldg`, or the `__restrict__` of a pointer that aliases another"),
            )
        } else if earlier_use == Use::InFlight {
            (
                "the copy has not been waited for",
                Some("wait for the copy's group, then synchronize the threads that use it"),
            )
        } else if earlier_use.is_strong() && later_use.is_strong() {
            (
                "they are in different blocks, and one has only block scope",
                Some("use device scope: `atomicAdd`, not `atomicAdd_block`"),
            )
        } else if owner.block() != self.block.order.serial {
            let may_be_handed_over = self.grid.kernel.order_dependent && !earlier_use.is_strong();
            (
                "they are in different blocks, and no release and acquire order them",
                may_be_handed_over.then_some(FENCE_HELP),
            )
        } else if self.machine.timeline.slice_is_open(slice_and_lane(earlier).0)
            && earlier_use == later_use
        {
            ("lanes of one warp store different values to one place", None)
        } else if matches!(place, Place::Global(_)) {
            (
                "no barrier separates them",
                Some(
                    "use an atomic if both threads update it, and else `__syncthreads()` between them",
                ),
            )
        } else if owner.index() == self.warp.index {
            (
                "no barrier separates them; sharing a warp orders nothing",
                Some(
                    "put `__syncthreads()` between them; `__syncwarp()` is enough only if no other warp takes part",
                ),
            )
        } else {
            ("no barrier separates them", Some("put `__syncthreads()` between them"))
        }
    }

    /// In a replay, looks whether this is the earlier access of a race.
    pub fn watch_for_races(&mut self, footprint: &Footprint, direction: Direction) {
        for index in 0..self.machine.watched.len() {
            let race = &self.machine.watched[index];
            let Conflict { earlier, earlier_use, offset, .. } = race.conflict;
            let (slice, lane) = slice_and_lane(earlier);
            if race.earlier.is_none()
                && (race.launch, race.place) == (self.grid.index, footprint.place)
                && self.machine.timeline.slice_is_open(slice)
                && earlier_use.writes() == (direction == Direction::Write)
                && lanes::has(footprint.mask, lane)
                && footprint.bytes(lane).contains(&(offset as usize))
            {
                self.machine.watched[index].earlier =
                    Some(self.site(lane, format!("{} it", verb(earlier_use))));
            }
        }
    }
}
