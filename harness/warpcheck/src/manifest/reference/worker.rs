//! One process that runs a reference, and the protocol that it speaks.
//!
//! The channel is a socket on the worker's standard input, so whatever a reference prints stays
//! out of it. Numbers are `u64`s in the host's byte order.
//!
//! - A reply is 0 and a payload, or else the length of a message and that message.
//! - The worker speaks first. Its payload is a byte for each [`Function`]: whether it is defined.
//! - A request is the function; then for each argument its size in bytes ([`NULL`] for a null
//!   pointer) and whether it is wanted back; then the arguments' bytes. The reply's payload is the
//!   nanoseconds that the function took, and then the bytes of those that are wanted.
//!
//! Each side waits in `poll`. In `read` it would also be woken when the other takes its bytes.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use super::placement::Placement;
use super::{Function, Value};

const NULL: u64 = u64::MAX;
const SIGALRM: i32 = 14;
/// How much of a worker's latest output, or of its message, is kept.
const TAIL_SIZE: usize = 4096;
/// Workers time themselves out. This much later, we end one that has blocked its alarm.
const GRACE: Duration = Duration::from_secs(35);

/// Why a worker gave no result.
pub(super) enum Failure {
    /// It sent this message, and can go on.
    Raised(String),
    /// It was still running at its deadline, having printed this.
    TimedOut(String),
    /// It ended in this way, having printed this.
    Died(String, String),
}

pub(super) struct Worker {
    process: Child,
    placement: Placement,
    /// How long its function last took.
    latest: Duration,
    /// How long a reply may take.
    patience: Duration,
    replies: BufReader<UnixStream>,
    output: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when the output ends.
    output_ended: mpsc::Receiver<()>,
}

impl Worker {
    /// Starts the process without waiting for it.
    pub fn spawn(mut command: Command, timeout: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let patience = timeout.saturating_add(GRACE);
        ours.set_read_timeout(Some(patience))?;
        ours.set_write_timeout(Some(GRACE))?;
        let (printed, prints) = io::pipe()?;
        command.stdin(OwnedFd::from(theirs)).stdout(prints.try_clone()?).stderr(prints);
        let process = command.spawn()?;

        let output = Arc::new(Mutex::new(Vec::new()));
        let (ending, output_ended) = mpsc::channel();
        let (placement, latest) = (Placement::new(&process), Duration::MAX);
        let replies = BufReader::new(ours);
        let worker = Self { process, placement, latest, patience, replies, output, output_ended };
        let tail = Arc::clone(&worker.output);
        std::thread::Builder::new().spawn(move || {
            keep_tail(printed, &tail);
            drop(ending);
        })?;
        Ok(worker)
    }

    /// Waits until the reference has loaded, and tells which functions it defines.
    pub fn greeting(&mut self) -> Result<[bool; 3], Failure> {
        let mut defined = [0; 3];
        let reply = self.reply([&mut defined[..]].into_iter());
        self.judge(reply).map(|()| defined.map(|byte| byte != 0))
    }

    /// Returns how long the function itself took.
    pub fn call(
        &mut self,
        function: Function,
        arguments: &mut [Value],
    ) -> Result<Duration, Failure> {
        let _stay = self.placement.arrange(self.latest);
        let mut elapsed = [0; 8];
        let reply = self.request(function, arguments).and_then(|()| {
            let wanted = arguments.iter_mut().filter_map(|value| match value {
                Value::Changed(bytes) => Some(&mut **bytes),
                _ => None,
            });
            self.reply([&mut elapsed[..]].into_iter().chain(wanted))
        });
        self.latest = Duration::from_nanos(u64::from_ne_bytes(elapsed));
        self.judge(reply).map(|()| self.latest)
    }

    fn request(&self, function: Function, arguments: &[Value]) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 15, self.replies.get_ref());
        out.write_all(&(function as u64).to_ne_bytes())?;
        for value in arguments {
            out.write_all(&value.bytes().map_or(NULL, |bytes| bytes.len() as u64).to_ne_bytes())?;
            out.write_all(&u64::from(matches!(value, Value::Changed(_))).to_ne_bytes())?;
        }
        arguments.iter().filter_map(Value::bytes).try_for_each(|bytes| out.write_all(bytes))?;
        out.flush()
    }

    /// Fills `payload`, or returns the worker's message.
    fn reply<'a>(
        &mut self,
        mut payload: impl Iterator<Item = &'a mut [u8]>,
    ) -> io::Result<Option<String>> {
        let patience = Timespec::try_from(self.patience).ok();
        let channel = &mut [PollFd::new(self.replies.get_ref(), PollFlags::IN)];
        if retry_on_intr(|| poll(channel, patience.as_ref()))? == 0 {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let mut status = [0; 8];
        self.replies.read_exact(&mut status)?;
        match u64::from_ne_bytes(status) {
            0 => payload.try_for_each(|part| self.replies.read_exact(part)).map(|()| None),
            length => {
                let message = Mutex::default();
                keep_tail((&mut self.replies).take(length), &message);
                Ok(Some(text(&message)))
            }
        }
    }

    fn judge(&mut self, reply: io::Result<Option<String>>) -> Result<(), Failure> {
        let error = match reply {
            Ok(None) => return Ok(()),
            Ok(Some(message)) => return Err(Failure::Raised(message)),
            Err(error) => error,
        };
        // A process of the reference's own may hold the output open, so this wait is bounded.
        _ = self.output_ended.recv_timeout(Duration::from_secs(1));
        _ = self.process.kill();
        let (status, printed) = (self.process.wait(), text(&self.output));
        Err(match status {
            _ if error.kind() == io::ErrorKind::WouldBlock => Failure::TimedOut(printed),
            Ok(status) if status.signal() == Some(SIGALRM) => Failure::TimedOut(printed),
            Ok(status) => Failure::Died(status.to_string(), printed),
            Err(error) => Failure::Died(error.to_string(), printed),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Reads `source` to its end, and keeps only the last of it.
fn keep_tail(mut source: impl Read, tail: &Mutex<Vec<u8>>) {
    let mut chunk = [0; TAIL_SIZE];
    while let Ok(count @ 1..) = source.read(&mut chunk) {
        let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend_from_slice(&chunk[..count]);
        let excess = tail.len().saturating_sub(TAIL_SIZE);
        tail.drain(..excess);
    }
}

fn text(tail: &Mutex<Vec<u8>>) -> String {
    String::from_utf8_lossy(&tail.lock().unwrap_or_else(PoisonError::into_inner))
        .trim_end()
        .to_owned()
}
