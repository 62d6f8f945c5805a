//! Runs the `warpcheck` command as its users do.

mod bad_input;
mod check;
mod docs;
mod fuzz;
mod init;
mod keys;
mod mutate;
mod project;
mod references;
mod tools;
