//! Runs warpcheck plans on a real GPU, in a worker process.
