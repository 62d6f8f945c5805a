//! The progress bar, which is drawn only on a terminal.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use warpcheck::Progress;

/// How far the bar moves for one case.
const STEPS_PER_CASE: u64 = 1000;

pub fn bar(cases: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:30}] {percent:>3}% {elapsed:>4} {wide_msg}")
        .expect("the template is valid")
        .progress_chars("=> ");
    let bar = ProgressBar::new(cases as u64 * STEPS_PER_CASE).with_style(style);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// One case's share of the bar.
pub struct Share {
    bar: ProgressBar,
    name: String,
    steps: AtomicU64,
}

impl Share {
    pub fn new(bar: &ProgressBar, name: String) -> Self {
        bar.set_message(name.clone());
        Self { bar: bar.clone(), name, steps: AtomicU64::new(0) }
    }

    pub fn update(&self, progress: Progress) {
        self.count("input", progress);
    }

    pub fn count(&self, noun: &str, Progress { device, done, total }: Progress) {
        self.bar.set_message(format!("{} ({device}): {noun} {done} of {total}", self.name));
        self.advance_to((STEPS_PER_CASE as f64 * done as f64 / total.max(1) as f64) as u64);
    }

    pub fn finish(&self) {
        self.advance_to(STEPS_PER_CASE);
    }

    fn advance_to(&self, steps: u64) {
        let steps = steps.min(STEPS_PER_CASE);
        self.bar.inc(steps.saturating_sub(self.steps.fetch_max(steps, Ordering::Relaxed)));
    }
}
