//! Happens-before: what each thread knows to lie before it.
//!
//! Barriers and `__syncwarp` of whole blocks and warps are single times. Vector clocks appear only
//! where a kernel has fences, or barriers for part of a block.

use rustc_hash::FxHashMap;
use warpcheck_isa::{Lanes, Mask, WARP};

use super::clock::{Clock, Time};
use super::timeline::WarpId;
use crate::code::Scope;
use crate::lanes::{self, ALL};

/// A clock for threads of the same block, and one for any thread.
#[derive(Clone, Default)]
struct Scoped {
    near: Clock,
    far: Clock,
}

impl Scoped {
    fn join(&mut self, other: &Self) {
        // They are usually the same clock, and one join then does for both.
        let is_one = self.near.is(&self.far) && other.near.is(&other.far);
        self.near.join(&other.near);
        if is_one { self.far = self.near.clone() } else { self.far.join(&other.far) }
    }
}

/// What a thread has learned. A barrier pools it, so the fence of a release or of an acquire may
/// be in another thread than the flag's write or read.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// Accesses that are ordered before the thread's next.
    known: Clock,
    /// What its strong reads have seen released. A fence acquires it.
    seen: Scoped,
    /// What it knew at its last fence. A strong write releases it.
    fenced: Scoped,
    /// What it last acquired. A thread that polls meets the same clocks again and again.
    acquired: Scoped,
}

impl Knowledge {
    /// A fence, before which lies `past`.
    fn fence(&mut self, past: Clock, scope: Scope) {
        if scope == Scope::Device {
            // All that it has seen is now known.
            (self.seen, self.fenced.far) = (Scoped::default(), past.clone());
        }
        (self.known, self.fenced.near) = (past.clone(), past);
    }

    fn join(&mut self, other: &Self) {
        self.known.join(&other.known);
        self.seen.join(&other.seen);
        self.fenced.join(&other.fenced);
    }
}

/// What has been released through one location.
#[derive(Default)]
pub struct Message {
    near: FxHashMap<u32, Clock>,
    far: Clock,
}

/// Messages by object and offset.
pub type Mailboxes = FxHashMap<(u32, u32), Message>;

/// A fence by lanes that had learned nothing of their own. Often every thread fences and few
/// signal, so it is kept once, and copied to a thread only when that needs it.
struct WarpFence {
    /// The lanes that it has not been copied to.
    lanes: Mask,
    is_whole_warp: bool,
    scope: Scope,
    time: Time,
    /// What they knew, their own accesses aside.
    past: Clock,
}

#[derive(Default)]
pub struct WarpOrder {
    fence: Option<WarpFence>,
    /// When all lanes last synchronized.
    pub synced: Time,
    /// For each lane, when it last synchronized with each other, if only some have.
    pairs: Option<Box<Lanes<Lanes<Time>>>>,
    threads: Option<Box<Lanes<Knowledge>>>,
}

#[derive(Default)]
pub struct BlockOrder {
    pub serial: u32,
    /// When all threads last met at a barrier, or started.
    pub barrier: Time,
    pub warps: Vec<WarpOrder>,
    /// Whether any access of this block has been released to other blocks.
    pub has_released: bool,
    /// What every thread knows.
    common: Knowledge,
    has_thread_knowledge: bool,
}

impl BlockOrder {
    pub fn restart(&mut self, serial: u32, warps: usize, now: Time) {
        let mut kept = std::mem::take(&mut self.warps);
        kept.clear();
        kept.resize_with(warps, WarpOrder::default);
        *self = Self { serial, barrier: now, warps: kept, ..Self::default() };
    }

    fn thread(&self, warp: usize, lane: usize) -> Option<&Knowledge> {
        self.warps[warp].threads.as_ref().map(|threads| &threads[lane])
    }

    fn thread_mut(&mut self, warp: usize, lane: usize) -> &mut Knowledge {
        self.has_thread_knowledge = true;
        &mut self.warps[warp].threads.get_or_insert_default()[lane]
    }

    /// Copies the warp's fence to those of `lanes` that took part.
    fn copy_fence(&mut self, warp: usize, lanes: Mask) {
        let Some(mut fence) = self.warps[warp].fence.take() else { return };
        for lane in lanes::each(lanes & fence.lanes) {
            let mut past = fence.past.clone();
            past.raise(WarpId::new(self.serial, warp).keys(lane)[2], fence.time);
            self.thread_mut(warp, lane).fence(past, fence.scope);
        }
        fence.lanes &= !lanes;
        self.warps[warp].fence = Some(fence).filter(|fence| fence.lanes != 0);
    }

    /// Whether a clock that all of a warp's `readers` share orders a whole slice before them.
    pub fn precedes_all(&self, warp: usize, readers: Mask, owner: WarpId, slice: Time) -> bool {
        let fence =
            self.warps[warp].fence.as_ref().filter(|fence| fence.lanes & readers == readers);
        let ([block, warp, _], clock) =
            (owner.keys(0), fence.map_or(&self.common.known, |fence| &fence.past));
        slice < clock.get(block) || slice < clock.get(warp)
    }

    /// Those of `lanes` whose accesses in a slice of `owner` are not ordered before a thread.
    pub fn unordered(
        &self,
        (warp, lane): (usize, usize),
        owner: WarpId,
        slice: Time,
        mut lanes: Mask,
    ) -> Mask {
        let own = &self.warps[warp];
        if owner.block() == self.serial
            && (slice < self.barrier || owner.index() == warp && slice < own.synced)
        {
            return 0;
        }
        if owner == WarpId::new(self.serial, warp) {
            lanes &= !(1 << lane);
            if let Some(pairs) = &own.pairs {
                lanes = lanes::filter(lanes, |other| slice >= pairs[lane][other]);
            }
        }
        let clocks = [Some(&self.common), self.thread(warp, lane)]
            .into_iter()
            .flatten()
            .map(|knowledge| &knowledge.known);
        let fenced =
            own.fence.iter().filter(|fence| lanes::has(fence.lanes, lane)).map(|fence| &fence.past);
        for clock in clocks.chain(fenced).filter(|clock| !clock.is_empty()) {
            let [block, warp, _] = owner.keys(0);
            if slice < clock.get(block) || slice < clock.get(warp) {
                return 0;
            }
            lanes = lanes::filter(lanes, |other| slice >= clock.get(owner.keys(other)[2]));
        }
        lanes
    }

    #[inline]
    pub fn sync_block(&mut self, now: Time) {
        self.barrier = now;
        if self.has_thread_knowledge {
            (0..self.warps.len()).for_each(|warp| self.pool(warp));
            self.has_thread_knowledge = false;
        }
    }

    /// Makes what the threads of a warp know common to the block.
    fn pool(&mut self, warp: usize) {
        if let Some(mut fence) = self.warps[warp].fence.take_if(|fence| fence.is_whole_warp) {
            fence.past.raise(WarpId::new(self.serial, warp).keys(0)[1], fence.time);
            let mut pooled = Knowledge::default();
            pooled.fence(fence.past, fence.scope);
            self.common.join(&pooled);
        }
        self.copy_fence(warp, ALL);
        if let Some(threads) = self.warps[warp].threads.take() {
            threads.iter().for_each(|thread| self.common.join(thread));
        }
    }

    /// `existing` are the lanes that the warp started with.
    pub fn sync_warp(&mut self, warp: usize, members: Mask, existing: Mask, now: Time) {
        self.copy_fence(warp, members);
        let order = &mut self.warps[warp];
        if members & existing == existing {
            order.synced = now;
        } else {
            let pairs = order.pairs.get_or_insert_default();
            let mut pooled = lanes::map(|lane| if lanes::has(members, lane) { now } else { 0 });
            for member in lanes::each(members) {
                pooled = lanes::map(|lane| pooled[lane].max(pairs[member][lane]));
            }
            lanes::each(members).for_each(|member| pairs[member] = pooled);
        }
        if let Some(threads) = &mut order.threads {
            let mut pooled = Knowledge::default();
            lanes::each(members).for_each(|member| pooled.join(&threads[member]));
            lanes::each(members).for_each(|member| threads[member] = pooled.clone());
        }
    }

    /// A warp arrives at a barrier for part of the block, and adds what it knows to `pooled`.
    pub fn arrive(&mut self, warp: usize, now: Time, pooled: &mut Knowledge) {
        self.copy_fence(warp, ALL);
        pooled.known.raise(WarpId::new(self.serial, warp).keys(0)[1], now);
        self.warps[warp]
            .threads
            .iter()
            .flat_map(|threads| threads.iter())
            .for_each(|thread| pooled.join(thread));
    }

    /// A warp that waited at such a barrier goes on. `pooled` includes what it knew.
    pub fn depart(&mut self, warp: usize, pooled: &Knowledge) {
        (0..WARP).for_each(|lane| *self.thread_mut(warp, lane) = pooled.clone());
    }

    /// What is ordered before the next access of every lane of a warp.
    fn past_of_warp(&self, warp: usize) -> Clock {
        let [block, own, _] = WarpId::new(self.serial, warp).keys(0);
        let mut past = self.common.known.clone();
        past.raise(block, self.barrier);
        if self.warps[warp].synced > self.barrier {
            past.raise(own, self.warps[warp].synced);
        }
        past
    }

    /// Adds what is ordered before one thread's next access to `past`.
    fn past_of_thread(&self, mut past: Clock, warp: usize, lane: usize, now: Time) -> Clock {
        let (id, own) = (WarpId::new(self.serial, warp), &self.warps[warp]);
        if let Some(pairs) = &own.pairs {
            let recent =
                (0..WARP).filter(|&other| pairs[lane][other] > own.synced.max(self.barrier));
            recent.for_each(|other| past.raise(id.keys(other)[2], pairs[lane][other]));
        }
        self.thread(warp, lane).into_iter().for_each(|thread| past.join(&thread.known));
        past.raise(id.keys(lane)[2], now);
        past
    }

    pub fn fence(&mut self, warp: usize, lanes: Mask, scope: Scope, now: Time) {
        let acquire = |known: &mut Clock, seen: &Scoped| {
            known.join(&seen.near);
            if scope == Scope::Device {
                known.join(&seen.far);
            }
        };
        let mut past_of_warp = self.past_of_warp(warp);
        acquire(&mut past_of_warp, &self.common.seen);
        self.copy_fence(warp, ALL);
        if let own @ WarpOrder { pairs: None, threads: None, .. } = &mut self.warps[warp] {
            own.fence = Some(WarpFence {
                lanes,
                is_whole_warp: lanes == ALL,
                scope,
                time: now,
                past: past_of_warp,
            });
            self.has_thread_knowledge = true;
            return;
        }
        for lane in lanes::each(lanes) {
            let thread = self.thread_mut(warp, lane);
            acquire(&mut thread.known, &thread.seen);
            let past = self.past_of_thread(past_of_warp.clone(), warp, lane, now);
            self.thread_mut(warp, lane).fence(past, scope);
        }
    }

    /// A strong read sees `message`. With `acquire` it needs no fence after it.
    pub fn receive(
        &mut self,
        (warp, lane): (usize, usize),
        message: &Message,
        scope: Scope,
        acquire: bool,
    ) {
        self.copy_fence(warp, 1 << lane);
        let near = message.near.get(&self.serial);
        let far = Some(&message.far).filter(|_| scope == Scope::Device);
        let thread = self.thread_mut(warp, lane);
        let Knowledge { known, seen, acquired, .. } = thread;
        for (clock, seen, acquired) in
            [(near, &mut seen.near, &mut acquired.near), (far, &mut seen.far, &mut acquired.far)]
        {
            match clock {
                Some(clock) if clock.is(acquired) => {}
                Some(clock) if acquire => {
                    known.join(clock);
                    *acquired = clock.clone();
                }
                Some(clock) => seen.join(clock),
                None => {}
            }
        }
    }

    /// What a strong write releases, if anything. With `release_at` it needs no fence before it.
    pub fn send(
        &mut self,
        (warp, lane): (usize, usize),
        scope: Scope,
        release_at: Option<Time>,
    ) -> Option<impl Fn(&mut Message) + use<>> {
        self.copy_fence(warp, 1 << lane);
        let released = if let Some(now) = release_at {
            let past = self.past_of_thread(self.past_of_warp(warp), warp, lane, now);
            Scoped { near: past.clone(), far: past }
        } else {
            let mut fenced = self.common.fenced.clone();
            self.thread(warp, lane).into_iter().for_each(|thread| fenced.join(&thread.fenced));
            fenced
        };
        let (serial, is_far) = (self.serial, scope == Scope::Device && !released.far.is_empty());
        self.has_released |= is_far;
        (!released.near.is_empty()).then_some(move |message: &mut Message| {
            message.near.entry(serial).or_default().join(&released.near);
            if is_far {
                message.far.join(&released.far);
            }
        })
    }
}
