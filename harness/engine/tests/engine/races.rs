//! The race checker against a slow and plain happens-before graph, on small random programs.
//!
//! Whole warps with neighbouring addresses take the checker's vector paths, and scattered lanes
//! its general ones, so this holds both to one answer. Atomics return tickets, from which the
//! graph learns the order that the engine's schedule gave them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warpcheck_core::{Backend, Kind, Request, Role};
use warpcheck_engine::Engine;

use crate::{plan, program, words};

const BLOCKS: usize = 2;
const BYTES: usize = 1024;
const OBJECTS: [&str; 4] = ["data", "tile", "wide_flag", "narrow_flag"];
const SHARED: usize = 1;
const WIDE_FLAG: usize = 2;
const NARROW_FLAG: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    /// Thread `t` of the grid accesses element `start + stride * t`, wrapped around.
    Access {
        object: usize,
        writes: bool,
        width: usize,
        start: usize,
        stride: usize,
    },
    /// An atomic increment, with block scope for the narrow flag.
    Ticket {
        object: usize,
    },
    Fence {
        is_wide: bool,
    },
    Barrier,
    SyncWarp,
}

/// An action, and for each block the threads that take it.
type Statement = (Action, [u64; BLOCKS]);

#[derive(Debug)]
struct Trial {
    threads: usize,
    statements: Vec<Statement>,
    schedule: u64,
}

fn trials() -> impl Strategy<Value = Trial> {
    let width = prop_oneof![6 => Just(4), 1 => Just(1), 1 => Just(2), 1 => Just(8)];
    let access = (
        0..2usize,
        any::<bool>(),
        width,
        prop_oneof![3 => Just(0), 1 => 0..3usize],
        prop_oneof![0..2usize, 0..3usize],
    )
        .prop_map(|(object, writes, width, start, stride)| Action::Access {
            object,
            writes,
            width,
            start,
            stride,
        });
    let action = prop_oneof![
        12 => access,
        1 => Just(Action::Access { object: WIDE_FLAG, writes: false, width: 4, start: 0, stride: 0 }),
        4 => Just(Action::Ticket { object: WIDE_FLAG }),
        1 => Just(Action::Ticket { object: NARROW_FLAG }),
        5 => prop::bool::weighted(0.7).prop_map(|is_wide| Action::Fence { is_wide }),
        3 => Just(Action::Barrier),
        3 => Just(Action::SyncWarp),
    ];
    let few = || (0..4u64, 0..2u64).prop_map(|(low, high)| low | high << 33);
    let mask = || prop_oneof![2 => Just(0), 3 => Just(1), 1 => Just(2), 2 => few(), 1 => 0..8u64, 2 => Just(u64::MAX)];
    let loose = prop::collection::vec((action, [mask(), mask()]), 2..10);

    // Chance seldom builds a whole hand-over, so plant one, with some of its links knocked out.
    let at = |writes| Action::Access { object: 0, writes, width: 4, start: 0, stride: 0 };
    let (fence, ticket) = (Action::Fence { is_wide: true }, Action::Ticket { object: WIDE_FLAG });
    let links = [
        at(true),
        Action::Barrier,
        fence,
        Action::SyncWarp,
        ticket,
        ticket,
        Action::Barrier,
        fence,
        at(false),
    ];
    let planted = prop::collection::vec(
        (0..12u8, prop_oneof![4 => Just(1u64), 1 => Just(2), 1 => Just(1 << 33)]),
        links.len(),
    );
    let planted = (planted, 0..BLOCKS).prop_map(move |(choices, reader)| {
        let statement = |(index, (fate, mask)): (usize, (u8, u64))| {
            let action = if fate == 1 && links[index] == fence {
                Action::Fence { is_wide: false }
            } else {
                links[index]
            };
            let mask = if action == Action::SyncWarp { 3 } else { mask };
            let block = if index < 5 { 0 } else { reader };
            (fate != 0).then(|| {
                (action, std::array::from_fn(|other| if other == block { mask } else { 0 }))
            })
        };
        choices.into_iter().enumerate().filter_map(statement).collect()
    });
    (prop_oneof![Just(3), Just(34), Just(64)], prop_oneof![3 => loose, 1 => planted], any::<u64>())
        .prop_map(|(threads, statements, schedule)| Trial { threads, statements, schedule })
}

impl Trial {
    fn ptx(&self) -> String {
        // `%r1` is the thread's number in the grid. It stores bytes that no other thread does.
        let mut ptx = format!(
            ".shared .align 8 .b8 tile[{BYTES}]; mov.u64 %rd9, tile; cvta.shared.u64 %rd9, %rd9;
            mad.lo.u32 %r1, %c, {}, %t; cvt.u64.u32 %rd1, %r1;
            mad.lo.u64 %rd2, %rd1, 0x0101010101010101, 0x0101010101010101; setp.eq.u32 %p0, %c, 0;\n",
            self.threads
        );
        let base = |object: usize| ["%b0", "%rd9", "%b1", "%b2"][object];
        for (index, &(action, [first, second])) in self.statements.iter().enumerate() {
            let code = match action {
                Action::Access { object, writes, width, start, stride } => {
                    let access = if writes {
                        format!("st.u{} [%rd4], %rd2", 8 * width)
                    } else {
                        format!("ld.u{} %rd5, [%rd4]", 8 * width)
                    };
                    format!(
                        "mad.lo.u64 %rd4, %rd1, {}, {}; and.b64 %rd4, %rd4, {}; add.s64 %rd4, %rd4, {}; @%p1 {access};",
                        stride * width,
                        start * width,
                        BYTES - 1,
                        base(object)
                    )
                }
                Action::Ticket { object } => format!(
                    "@%p1 atom.{}.add.u32 %r2, [{}], 1; mad.lo.u64 %rd4, %rd1, 4, %b3; @%p1 st.u32 [%rd4+{}], %r2;",
                    if object == WIDE_FLAG { "gpu" } else { "cta" },
                    base(object),
                    4 * self.event(index, 0)
                ),
                Action::Fence { is_wide } => {
                    format!("@%p1 membar.{};", if is_wide { "gl" } else { "cta" })
                }
                Action::Barrier => "bar.sync 0;".into(),
                Action::SyncWarp => {
                    "and.b32 %r2, %t, 32; shr.u64 %rd4, %rd3, %r2; @%p1 bar.warp.sync %rd4;".into()
                }
            };
            let threads = u64::MAX >> (64 - self.threads);
            let (first, second) = (first & threads, second & threads);
            writeln!(ptx, "selp.b64 %rd3, {first}U, {second}U, %p0; shr.u64 %rd4, %rd3, %t; and.b64 %rd4, %rd4, 1;").unwrap();
            writeln!(ptx, "setp.ne.u64 %p1, %rd4, 0; {code}").unwrap();
        }
        ptx
    }

    /// Each thread has an event for each statement, whether it takes part or not.
    fn event(&self, statement: usize, thread: usize) -> usize {
        statement * BLOCKS * self.threads + thread
    }

    fn block(&self, event: usize) -> usize {
        event / self.threads % BLOCKS
    }

    /// The events in which a thread does something, with what it does.
    fn events(&self) -> Vec<(usize, Action)> {
        let statement = |event: usize| self.statements[event / (BLOCKS * self.threads)];
        let takes_part = |&event: &usize| {
            statement(event).1[self.block(event)] >> (event % self.threads) & 1 == 1
        };
        (0..self.event(self.statements.len(), 0))
            .filter(takes_part)
            .map(|event| (event, statement(event).0))
            .collect()
    }

    /// Program order, barriers and `__syncwarp`.
    fn local_edges(&self) -> Vec<(usize, usize)> {
        let mut edges = Vec::new();
        for (index, (action, masks)) in self.statements.iter().enumerate().skip(1) {
            for (from, to) in (0..BLOCKS * self.threads)
                .flat_map(|from| (0..BLOCKS * self.threads).map(move |to| (from, to)))
            {
                let (a, b, mask) =
                    (from % self.threads, to % self.threads, masks[self.block(from)]);
                let meet = match action {
                    Action::Barrier => true,
                    Action::SyncWarp => a / 32 == b / 32 && mask >> a & mask >> b & 1 == 1,
                    _ => false,
                };
                if from == to || meet && self.block(from) == self.block(to) {
                    edges.push((self.event(index - 1, from), self.event(index, to)));
                }
            }
        }
        edges
    }

    /// The objects on which two accesses race.
    fn racy_objects(&self, tickets: &[u32]) -> BTreeSet<&'static str> {
        let (events, mut edges) = (self.events(), self.local_edges());
        let local = Reachable::new(tickets.len(), &edges);
        let atomics: Vec<_> = events
            .iter()
            .filter_map(|&(event, action)| {
                if let Action::Ticket { object } = action { Some((event, object)) } else { None }
            })
            .collect();
        let fences: Vec<_> = events
            .iter()
            .filter_map(|&(event, action)| {
                if let Action::Fence { is_wide } = action { Some((event, is_wide)) } else { None }
            })
            .collect();
        for flag in [WIDE_FLAG, NARROW_FLAG] {
            let on_flag =
                || atomics.iter().filter(|(_, object)| *object == flag).map(|(event, _)| *event);
            for &(release, release_is_wide) in &fences {
                let Some(sent) = on_flag()
                    .filter(|&write| local.get(release, write))
                    .map(|write| tickets[write])
                    .min()
                else {
                    continue;
                };
                for &(acquire, acquire_is_wide) in &fences {
                    let in_scope = self.block(release) == self.block(acquire)
                        || release_is_wide && acquire_is_wide && flag == WIDE_FLAG;
                    if in_scope
                        && on_flag().any(|read| tickets[read] > sent && local.get(read, acquire))
                    {
                        edges.push((release, acquire));
                    }
                }
            }
        }
        let before = Reachable::new(tickets.len(), &edges);

        let is_hidden = |atomic: usize, object: usize, access: usize| {
            atomics.iter().any(|&(update, on)| {
                on == object && tickets[update] > tickets[atomic] && before.get(update, access)
            })
        };
        let races = |object, (a, first): (usize, Action), (b, second): (usize, Action)| {
            !before.get(a, b)
                && !before.get(b, a)
                && match (first, second) {
                    (Action::Ticket { .. }, Action::Ticket { .. }) => {
                        object == NARROW_FLAG
                            && self.block(a) != self.block(b)
                            && tickets[a] < tickets[b]
                            && !is_hidden(a, object, b)
                    }
                    (Action::Ticket { .. }, _) => !is_hidden(a, object, b),
                    (Action::Access { writes, .. }, _) => writes && a != b,
                    _ => false,
                }
        };
        let is_racy = |object, accesses: &[(usize, Action)]| {
            accesses.iter().any(|&a| accesses.iter().any(|&b| races(object, a, b)))
        };
        let by_byte = self.accesses_by_byte(&events);
        by_byte
            .iter()
            .filter(|((object, ..), accesses)| is_racy(*object, accesses))
            .map(|((object, ..), _)| OBJECTS[*object])
            .collect()
    }

    /// Keyed by object, block if it is shared, and byte.
    fn accesses_by_byte(
        &self,
        events: &[(usize, Action)],
    ) -> BTreeMap<(usize, usize, usize), Vec<(usize, Action)>> {
        let mut by_byte = BTreeMap::<_, Vec<_>>::new();
        for &(event, action) in events {
            let (object, start, width) = match action {
                Action::Access { object, width, start, stride, .. } => (
                    object,
                    (start + stride * (event % (BLOCKS * self.threads))) * width % BYTES,
                    width,
                ),
                Action::Ticket { object } => (object, 0, 4),
                _ => continue,
            };
            let block = if object == SHARED { self.block(event) } else { 0 };
            (start..start + width).for_each(|byte| {
                by_byte.entry((object, block, byte)).or_default().push((event, action))
            });
        }
        by_byte
    }
}

/// For each event, the set of those that lead to it.
struct Reachable(Vec<Vec<u64>>);

impl Reachable {
    fn new(events: usize, edges: &[(usize, usize)]) -> Self {
        let mut sets = vec![vec![0u64; events.div_ceil(64)]; events];
        loop {
            let old = sets.clone();
            for &(from, to) in edges {
                let [from_set, to_set] = sets.get_disjoint_mut([from, to]).unwrap();
                to_set.iter_mut().zip(from_set).for_each(|(to, from)| *to |= *from);
                to_set[from / 64] |= 1 << (from % 64);
            }
            if sets == old {
                return Self(sets);
            }
        }
    }

    fn get(&self, from: usize, to: usize) -> bool {
        self.0[to][from / 64] >> (from % 64) & 1 == 1
    }
}

#[test]
fn the_checker_agrees_with_the_graph() {
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    };
    let cases = std::env::var("PROPTEST_CASES").map_or(config.cases, |_| Config::default().cases);
    let (engine, racy) = (std::cell::RefCell::new(Engine::new()), std::cell::Cell::new(0));
    let result = TestRunner::new(Config { cases, ..config }).run(&trials(), |trial| {
        let buffers = vec![
            words(OBJECTS[0], BYTES / 4, Role::InOut),
            words(OBJECTS[WIDE_FLAG], 1, Role::InOut),
            words(OBJECTS[NARROW_FLAG], 1, Role::InOut),
            words("tickets", trial.event(trial.statements.len(), 0), Role::InOut),
        ];
        let request = Request { schedule: trial.schedule, ..Request::default() };
        let outcome = engine.borrow_mut().run(
            &program(4, &trial.ptx()),
            &plan(BLOCKS as u64, trial.threads as u64, buffers),
            &request,
        );
        let buffers = outcome.buffers.as_ref().unwrap_or_else(|| panic!("{outcome:?}"));

        prop_assert!(
            outcome
                .findings
                .iter()
                .all(|race| race.kind == Kind::DataRace && race.sites.len() == 2),
            "{:?}",
            outcome.findings
        );
        let found: BTreeSet<_> =
            outcome.findings.iter().filter_map(|race| race.object.as_deref()).collect();
        racy.set(racy.get() + u32::from(!found.is_empty()));
        prop_assert_eq!(found, trial.racy_objects(buffers[3].elements()));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(
        (cases / 5..cases * 4 / 5).contains(&racy.get()),
        "{} of {cases} programs race: the test is one-sided",
        racy.get()
    );
}
