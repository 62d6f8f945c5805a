//! One worker process, as its parent sees it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use crate::Unavailable;
use crate::protocol::{self, Greeting, WORKER_VARIABLE};
use crate::staging::{Staging, memory_file};

/// How long the driver may take over anything but a launch. It compiles large modules for minutes.
pub(crate) const PATIENCE: Duration = Duration::from_secs(600);

const POLL_MILLISECONDS: i32 = 10;

/// Why a worker gave no answer.
pub(crate) enum Silence {
    /// It is still busy.
    Late,
    /// It ended, as the text says.
    Ended(String),
}

pub(crate) struct Link {
    process: Child,
    socket: UnixStream,
    /// Its standard output and error, to which the driver writes what kernels print.
    output: File,
    /// The modules that it has loaded, oldest first.
    pub modules: VecDeque<u64>,
    /// How many plans have used its device heap.
    pub heap_plans: u32,
}

impl Link {
    /// Starts a worker, and does not wait for it.
    pub fn spawn(staging: &Staging) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let output = memory_file(c"warpcheck-output")?;
        let descriptor = staging.file.as_raw_fd();
        // This path still leads to the running executable after a rebuild has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("warpcheck-gpu-worker").env(WORKER_VARIABLE, descriptor.to_string());
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        // SAFETY: `fcntl` is safe to call between fork and exec. It lets this child alone inherit
        // the descriptor.
        unsafe {
            command.pre_exec(move || match libc::fcntl(descriptor, libc::F_SETFD, 0) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            });
        }
        Ok(Self {
            process: command.spawn()?,
            socket,
            output,
            modules: VecDeque::new(),
            heap_plans: 0,
        })
    }

    /// Waits until a new worker is ready.
    pub fn greeting(&mut self) -> Greeting {
        self.receive(patiently()).unwrap_or_else(|silence| {
            Err(Unavailable::Broken(match silence {
                Silence::Late => format!("the driver did not start within {PATIENCE:?}"),
                Silence::Ended(how) => how,
            }))
        })
    }

    /// Sends an encoded command, and waits for the answer until `is_late`.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        command: &[u8],
        is_late: impl FnMut() -> bool,
    ) -> Result<T, Silence> {
        self.socket.write_all(command).map_err(|_| self.ended())?;
        self.receive(is_late)
    }

    /// What the worker has printed since the last call.
    pub fn take_output(&mut self) -> String {
        let mut bytes = Vec::new();
        // The worker shares the file's position, and is idle. Reading memory does not fail.
        _ = self.output.rewind().and_then(|()| self.output.read_to_end(&mut bytes));
        _ = self.output.rewind().and_then(|()| self.output.set_len(0));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn receive<T: DeserializeOwned>(
        &mut self,
        mut is_late: impl FnMut() -> bool,
    ) -> Result<T, Silence> {
        let fd = self.socket.as_raw_fd();
        let mut readable = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one `pollfd`.
        while unsafe { libc::poll(&mut readable, 1, POLL_MILLISECONDS) } <= 0 {
            if is_late() {
                return Err(Silence::Late);
            }
        }
        protocol::receive(&self.socket).map_err(|_| self.ended())
    }

    fn ended(&mut self) -> Silence {
        let status = self.end().map_or_else(|error| error.to_string(), |status| status.to_string());
        let output = self.take_output();
        Silence::Ended(format!("the worker process ended ({status}) {output}").trim().to_owned())
    }

    /// Once this returns, the device has let go of its memory and of the staging memory.
    fn end(&mut self) -> io::Result<std::process::ExitStatus> {
        self.process.kill()?;
        self.process.wait()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        _ = self.end();
    }
}

/// Says when [`PATIENCE`] has run out.
pub(crate) fn patiently() -> impl FnMut() -> bool {
    let start = Instant::now();
    move || start.elapsed() > PATIENCE
}
