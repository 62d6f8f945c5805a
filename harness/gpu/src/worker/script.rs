//! Runs a script: queues all its operations on one stream, and waits once.

use std::ffi::c_void;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cudarc::driver::result::{self, DriverError, ctx, event, function, stream};
use cudarc::driver::sys::{self, CUdeviceptr, CUevent, CUfunction, CUlimit, CUresult};

use super::context::Context;
use super::modules::Variable;
use super::{mover, unable};
use crate::protocol::{
    Direction, Failure, Launch, Operation, Place, Reply, Script, Timing, Transfer,
};
use crate::staging::{LANE_BYTES, STARTED};

struct Queue<'a> {
    context: &'a mut Context,
    /// The lane's address on the host and on the device.
    lane: (*mut u8, CUdeviceptr),
    /// Each kernel, and the dynamic shared memory that it has been allowed so far.
    kernels: Vec<(CUfunction, u32)>,
    variables: Vec<Option<Variable>>,
    progress: u32,
    /// That of the moves which are waiting to be launched.
    direction: Direction,
    /// The events before and after each launch, if the script is timed.
    events: Option<Vec<CUevent>>,
}

impl Context {
    pub fn run(&mut self, script: Script) -> Reply {
        let mut queue = self.prepare(&script)?;
        queue.context.staging.progress(script.lane).store(STARTED, Ordering::SeqCst);
        let start = Instant::now();
        let queued = script.operations.into_iter().try_for_each(|operation| queue.add(operation));
        let queued = queued.and_then(|()| queue.launch_moves());
        // A fault makes later calls fail too, so it is looked for first.
        // SAFETY: the stream is the context's own.
        unsafe { stream::synchronize(queue.context.stream) }
            .map_err(|error| Failure::Fault(error.into()))?;
        let with_copies = start.elapsed();
        queued?;
        Ok(Timing { kernels: queue.kernel_time().map_err(unable("read a timer"))?, with_copies })
    }

    /// Does all that may be slow, before the deadline starts to count.
    fn prepare(&mut self, script: &Script) -> Result<Queue<'_>, Failure> {
        let megabytes = script.slots.iter().sum::<u64>() >> 20;
        let slots = self.slots.resize(&script.slots);
        slots.map_err(unable(format_args!("allocate {megabytes} MiB on the GPU")))?;
        // The driver raises the limit by itself for a kernel with large frames, and leaves it so.
        let stack = script.stack as usize;
        if ctx::get_limit(CUlimit::CU_LIMIT_STACK_SIZE) != Ok(stack) {
            ctx::set_limit(CUlimit::CU_LIMIT_STACK_SIZE, stack)
                .map_err(unable(format_args!("give each thread a stack of {stack} bytes")))?;
        }
        let pinned = self.pinned(script.lane).map_err(unable("pin host memory"))?;
        let module = self.modules.get_mut(&script.module).expect("the parent loads modules first");
        let kernels = script.kernels.iter().map(|name| {
            Ok((module.kernel(name).map_err(unable(format_args!("load `{name}`")))?, 0))
        });
        let kernels = kernels.collect::<Result<_, Failure>>()?;
        let variables = script.variables.iter().map(|it| {
            let found = match module.variable(&it.name, self.stream) {
                Ok(None) if it.required => Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)),
                found => found,
            };
            found.map_err(unable(format_args!("load `{}`", it.name)))
        });
        let variables = variables.collect::<Result<_, Failure>>()?;
        self.mover.rewind();
        Ok(Queue {
            lane: (self.staging.lane(script.lane), pinned),
            context: self,
            kernels,
            variables,
            progress: STARTED,
            direction: Direction::ToDevice,
            events: script.timed.then(Vec::new),
        })
    }
}

impl Queue<'_> {
    fn add(&mut self, operation: Operation) -> Result<(), Failure> {
        if let Operation::Copy(transfer) = &operation
            && transfer.mergeable
            && transfer.len <= mover::MAX_BYTES
        {
            return self.add_move(transfer);
        }
        self.launch_moves()?;
        match operation {
            Operation::Copy(transfer) => self.copy(&transfer).map_err(unable("copy a buffer")),
            Operation::Reset(index) => self.reset(index).map_err(unable("reset a variable")),
            Operation::Launch(launch) => {
                self.launch(launch).map_err(|error| Failure::Refused(error.into()))?;
                self.mark_progress().map_err(unable("track launches"))
            }
        }
    }

    /// `None` for a variable that the driver has optimized away.
    fn address(&self, place: Place) -> Option<CUdeviceptr> {
        match place {
            Place::Slot(slot) => Some(self.context.slots.address(slot)),
            Place::Variable(index) => Some(self.variables[index]?.address),
        }
    }

    fn add_move(&mut self, transfer: &Transfer) -> Result<(), Failure> {
        if std::mem::replace(&mut self.direction, transfer.direction) != transfer.direction {
            self.launch_moves()?;
        }
        let Some(place) = self.address(transfer.place) else { return Ok(()) };
        let (device, host) = (place + transfer.offset, self.lane.1 + transfer.staged as u64);
        match transfer.direction {
            Direction::ToDevice => self.context.mover.add(device, host, transfer.len),
            Direction::ToHost => self.context.mover.add(host, device, transfer.len),
        }
        Ok(())
    }

    fn launch_moves(&mut self) -> Result<(), Failure> {
        self.context.mover.launch(self.context.stream).map_err(unable("copy buffers"))
    }

    fn copy(
        &self,
        &Transfer { direction, place, offset, staged, len, .. }: &Transfer,
    ) -> Result<(), DriverError> {
        let Some(place) = self.address(place) else { return Ok(()) };
        let (device, host) = (place + offset, self.lane.0.wrapping_add(staged).cast());
        let stream = self.context.stream;
        // SAFETY: the parent keeps transfers within the lane, and leaves it alone until the reply.
        unsafe {
            match direction {
                Direction::ToDevice => sys::cuMemcpyHtoDAsync_v2(device, host, len, stream),
                Direction::ToHost => sys::cuMemcpyDtoHAsync_v2(host, device, len, stream),
            }
        }
        .result()
    }

    fn reset(&self, index: usize) -> Result<(), DriverError> {
        let Some(Variable { address, size, initial }) = self.variables[index] else {
            return Ok(());
        };
        // SAFETY: both allocations have `size` bytes.
        unsafe { result::memcpy_dtod_async(address, initial, size, self.context.stream) }
    }

    fn launch(&mut self, mut launch: Launch) -> Result<(), DriverError> {
        for &(at, place) in &launch.pointers {
            if let (Some(pointer), Some(base)) =
                (launch.bytes[at..].first_chunk_mut(), self.address(place))
            {
                *pointer = u64::from_le_bytes(*pointer).wrapping_add(base).to_le_bytes();
            }
        }
        let bytes = launch.bytes.as_mut_ptr();
        let mut arguments: Vec<*mut c_void> =
            launch.starts.iter().map(|&start| bytes.wrapping_add(start).cast()).collect();
        let kernel = self.kernel(&launch)?;
        let start = if launch.cooperative {
            result::launch_cooperative_kernel
        } else {
            result::launch_kernel
        };
        let (grid, block, stream) = (launch.grid.into(), launch.block.into(), self.context.stream);
        self.record_event()?;
        // SAFETY: the parent has checked the arguments' number and sizes. Whatever else the kernel
        // does can harm only this process, which exists to be harmed.
        unsafe { start(kernel, grid, block, launch.shared, stream, &mut arguments) }?;
        self.record_event()
    }

    /// The launch's kernel, opted in to its dynamic shared memory.
    fn kernel(&mut self, launch: &Launch) -> Result<CUfunction, DriverError> {
        use sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as SHARED;
        let (kernel, allowed) = &mut self.kernels[launch.kernel];
        if launch.shared > *allowed {
            let bytes = launch.shared.try_into().unwrap_or(i32::MAX);
            // SAFETY: the kernel's module is loaded.
            unsafe { function::set_function_attribute(*kernel, SHARED, bytes) }?;
            *allowed = launch.shared;
        }
        Ok(*kernel)
    }

    /// Has the device count a launch once it has finished.
    fn mark_progress(&mut self) -> Result<(), DriverError> {
        self.progress += 1;
        let word = self.lane.1 + LANE_BYTES as u64;
        // SAFETY: the word is in pinned memory, and the parent reads it atomically.
        unsafe { sys::cuStreamWriteValue32_v2(self.context.stream, word, self.progress, 0) }
            .result()
    }

    fn record_event(&mut self) -> Result<(), DriverError> {
        let Some(events) = &mut self.events else { return Ok(()) };
        let event = event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        events.push(event);
        // SAFETY: the event and the stream are live.
        unsafe { event::record(event, self.context.stream) }
    }

    fn kernel_time(self) -> Result<Duration, DriverError> {
        let mut milliseconds = 0.0;
        for &[before, after] in self.events.unwrap_or_default().as_chunks().0 {
            // SAFETY: the stream has passed both events, and nothing uses them again.
            unsafe {
                milliseconds += f64::from(event::elapsed(before, after)?);
                event::destroy(before).and(event::destroy(after))?;
            }
        }
        Ok(Duration::from_secs_f64(milliseconds.max(0.0) / 1e3))
    }
}
