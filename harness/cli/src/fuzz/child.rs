//! A process in which libFuzzer runs. Its command line is libFuzzer's, so its task is in its
//! environment.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, process, thread};

use clap::Parser;
use warpcheck::Style;
use warpcheck::fuzz::libfuzzer::Driver;
use warpcheck::fuzz::{Campaign, Execution};

use super::exchange::Exchange;
use crate::options::Machine;

pub const EXCHANGE: &str = "WARPCHECK_FUZZ_EXCHANGE";
pub const MANIFEST: &str = "WARPCHECK_FUZZ_MANIFEST";
/// The options of [`Machine`], separated by spaces.
pub const OPTIONS: &str = "WARPCHECK_FUZZ_OPTIONS";

const POST_PERIOD: Duration = Duration::from_millis(50);

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    machine: Machine,
}

warpcheck::__fuzz_campaign!(driver());

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *mut *mut c_char,
        callback: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
    fn LLVMFuzzerTestOneInput(bytes: *const u8, len: usize) -> c_int;
}

/// Never returns in a child of a campaign.
pub fn run_if_started_as_one() {
    if env::var_os(EXCHANGE).is_none() {
        return;
    }
    end_with_parent();
    let arguments = env::args_os().filter_map(|argument| CString::new(argument.into_vec()).ok());
    let mut arguments: Vec<_> = arguments.map(CString::into_raw).collect();
    let mut count = arguments.len() as c_int;
    arguments.push(std::ptr::null_mut());
    // SAFETY: these are `count` C strings and a null, as `main` gets them, and are never freed.
    let status = unsafe {
        LLVMFuzzerRunDriver(&mut count, &mut arguments.as_mut_ptr(), LLVMFuzzerTestOneInput)
    };
    process::exit(status);
}

/// A supervisor that is killed cannot end its children, so they watch for it.
fn end_with_parent() {
    let parent = parent_id();
    thread::spawn(move || {
        while parent_id() == parent {
            thread::sleep(Duration::from_millis(200));
        }
        // SAFETY: `kill` takes no pointers. The group is the campaign's own.
        unsafe { libc::kill(0, libc::SIGKILL) };
    });
}

fn driver() -> Driver {
    let path = |name| PathBuf::from(env::var_os(name).unwrap_or_default());
    let options = env::var(OPTIONS).unwrap_or_default();
    let Options { machine } =
        Parser::parse_from(["warpcheck"].into_iter().chain(options.split_whitespace()));
    _ = machine.start_threads();
    let campaign = machine.load(&path(MANIFEST)).and_then(Campaign::new).unwrap_or_else(|report| {
        eprintln!("{}", report.render(Style::Plain));
        process::exit(crate::UNCHECKED.into())
    });
    let exchange = Exchange { folder: path(EXCHANGE) };
    let (mut runs, mut skipped, mut posted) = (0, 0, Instant::now());
    Driver::new(campaign, move |_, input, execution| {
        runs += u64::from(matches!(execution, Execution::Passed | Execution::Failed));
        skipped += u64::from(execution == Execution::Slow);
        let mut result = Ok(());
        if execution == Execution::Failed || posted.elapsed() >= POST_PERIOD {
            (result, posted) = (exchange.post_counts([runs, skipped]), Instant::now());
        }
        let result = result.and_then(|()| match execution {
            Execution::Failed => exchange.post_failure(input),
            Execution::Slow if skipped == 1 => exchange.post_slow_input(input),
            _ => Ok(()),
        });
        if result.is_err() || execution == Execution::Failed {
            result.err().inspect(|cause| eprintln!("cannot reach the supervisor: {cause}"));
            process::exit(1);
        }
    })
}
