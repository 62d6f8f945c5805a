//! The worker process: the only code that calls the driver.
//!
//! The driver checks handles and device addresses itself, and reports bad ones as errors.

mod context;
mod modules;
mod mover;
mod script;
mod slots;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;

use cudarc::driver::result;

use self::context::Context;
use crate::protocol::{self, Command, DriverError, Failure, Greeting, Reply, WORKER_VARIABLE};
use crate::staging::Staging;
use crate::{Timing, Unavailable};

const SOCKET: RawFd = 0;

/// Takes over before `main`, so that any executable can be its own worker: a test, a fuzz target
/// or the command line.
#[ctor::ctor(unsafe)]
fn become_worker() {
    let Some(descriptor) = std::env::var(WORKER_VARIABLE).ok().and_then(|it| it.parse().ok())
    else {
        return;
    };
    std::thread::spawn(exit_with_parent);
    // SAFETY: the parent opened both for this process, in which nothing else has run.
    let (socket, file) =
        unsafe { (UnixStream::from_raw_fd(SOCKET), File::from_raw_fd(descriptor)) };
    if let Err(error) = serve(&socket, file) {
        eprintln!("{error}");
    }
    exit();
}

/// The socket closes however the parent ends, and this sees it even while a kernel hangs.
fn exit_with_parent() {
    let mut closed = libc::pollfd { fd: SOCKET, events: libc::POLLRDHUP, revents: 0 };
    // SAFETY: the pointer is to one `pollfd`.
    while unsafe { libc::poll(&mut closed, 1, -1) } <= 0 {}
    exit();
}

/// Skips the driver's exit handlers, which would wait for a running kernel.
fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

fn serve(mut socket: &UnixStream, staging: File) -> io::Result<()> {
    let started = Context::start(Staging::map(staging)?);
    let greeting: Greeting = started.as_ref().map(|(it, _)| it.clone()).map_err(Unavailable::clone);
    socket.write_all(&protocol::encode(&greeting))?;
    let Ok((_, mut context)) = started else { return Ok(()) };
    loop {
        let reply: Reply = match protocol::receive(socket)? {
            Command::Load { module, ptx, uses_heap } => {
                context.load(module, &ptx, uses_heap).map(|()| Timing::default())
            }
            Command::Unload { module } => context.unload(module).map(|()| Timing::default()),
            Command::Run(script) => context.run(script),
        };
        // SAFETY: a null stream means all of them. The driver prints for kernels through C's.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        socket.write_all(&protocol::encode(&reply))?;
    }
}

impl From<result::DriverError> for DriverError {
    fn from(error: result::DriverError) -> Self {
        let text = error.error_string().map(|text| text.to_string_lossy().into_owned());
        Self { code: error.0 as u32, text: text.unwrap_or_else(|_| "unknown".into()) }
    }
}

/// Makes a driver's error a failure to do `what`.
fn unable(what: impl std::fmt::Display) -> impl FnOnce(result::DriverError) -> Failure {
    move |error| Failure::Unable(what.to_string(), error.into())
}
