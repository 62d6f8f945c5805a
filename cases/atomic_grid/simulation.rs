//! The host's side of a simulation: its buffers, its launches and its oracles.

use std::iter::zip;

use bytemuck::{Pod, Zeroable};
use warpcheck::{Arg, Buffer, Case, Launch};

use super::reference::{self, Grid, Photon};
use crate::float::{Float, widen};

/// The kernels' `Cell<T>`. It has no padding; `packed` lets a generic struct prove that.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Cell<T> {
    energy: T,
    squares: T,
}

/// The two ways to add up deposits.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    Direct,
    Gathered,
}

/// The extents of a launch. The kernels take any.
#[derive(Clone, Copy)]
pub struct Shape {
    pub blocks: [usize; 3],
    pub threads: [usize; 3],
}

impl Shape {
    pub fn draw(case: &mut Case) -> Self {
        let blocks = ["gridDim.x", "gridDim.y", "gridDim.z"].map(|name| case.size(name, 1..=3));
        let threads = [("blockDim.x", 40), ("blockDim.y", 3), ("blockDim.z", 3)];
        Self { blocks, threads: threads.map(|(name, most)| case.size(name, 1..=most)) }
    }
}

/// Photons on the device, and where they started.
pub struct Photons {
    pub buffer: Buffer<Photon>,
    start: Vec<Photon>,
}

pub struct Simulation<T> {
    pub grid: Grid,
    pub steps: i32,
    /// The fraction of its energy that a photon gives up in a step.
    pub absorbed: T,
    pub energies: Buffer<T>,
    pub cells: Buffer<Cell<T>>,
}

impl<T: Float> Simulation<T> {
    pub fn new(case: &mut Case, grid: Grid, steps: i32, absorbed: T, energies: &[T]) -> Self {
        let energies = case.inout_from("energies", energies);
        let cells = case.inout_from("cells", &vec![Cell::zeroed(); grid.size()]);
        Self { grid, steps, absorbed, energies, cells }
    }

    pub fn draw(case: &mut Case) -> Self {
        let grid =
            Grid { columns: case.value("columns", 1..=20), rows: case.value("rows", 1..=20) };
        let steps = case.value("steps", 0..=8);
        let dt_over_t_damp = case.value("dt_over_t_damp", 0.125..=1.0f64);
        let count = case.size("photons", 0..=600);
        let energies = case.array("energies", count, T::range(0.0, 1000.0));
        Self::new(case, grid, steps, T::nearest(-(-dt_over_t_damp).exp_m1()), &energies)
    }

    /// Has the device scatter the photons over a grid of these `extents`.
    pub fn emit(&self, case: &mut Case, shape: Shape, extents: Grid) -> Photons {
        let (seed, count) = (case.value("seed", 0..=u64::MAX), self.energies.len());
        let buffer = case.output("photons", count);
        case.launch(
            "emit",
            shape.blocks,
            shape.threads,
            (Arg::pod(&extents), seed, count as u32, &buffer),
        );
        Photons { buffer, start: reference::emit(self.grid, seed).take(count).collect() }
    }

    /// Copies photons to the device.
    pub fn place(&self, case: &mut Case, start: Vec<Photon>) -> Photons {
        Photons { buffer: case.inout_from("photons", &start), start }
    }

    /// Has the device move the photons over a grid of these `extents`.
    pub fn transport(
        &self,
        case: &mut Case,
        kernel: Kernel,
        shape: Shape,
        extents: Grid,
        photons: &Photons,
    ) {
        let Self { steps, absorbed, energies, cells, .. } = self;
        let (name, shared) = match kernel {
            Kernel::Direct => ("transport", 0),
            Kernel::Gathered => ("transport_gathered", cells.len() * size_of::<Cell<T>>()),
        };
        case.launch_with(
            Launch::new(&T::instance(name), shape.blocks, shape.threads).shared(shared),
            (
                Arg::pod(&extents),
                *steps,
                *absorbed,
                energies.len() as u32,
                &photons.buffer,
                energies,
                cells,
            ),
        );
    }

    /// Checks every result, and returns the energy of each cell.
    pub fn verify(&self, case: &mut Case, photons: &Photons) -> Vec<f64> {
        let Self { grid, steps, .. } = *self;
        let (absorbed, first) = (self.absorbed.into(), widen(self.energies.initial()));
        let cells = case.read(&self.cells);
        let energy: Vec<f64> = cells.iter().map(|&cell| cell.energy.into()).collect();
        self.conserves_energy(case, &energy);

        let deposits =
            reference::deposits(grid, steps, absorbed, zip(photons.start.clone(), first.clone()));
        let sums = |power| deposits.iter().map(move |cell| self.sum_of_powers(cell, power));
        case.compare("cells.energy", energy.clone(), sums(1));
        case.compare("cells.squares", cells.iter().map(|&cell| cell.squares.into()), sums(2));

        let left = first.iter().map(|&first| reference::energy_left(first, absorbed, steps));
        case.expect_within(&self.energies, left.map(|left| self.sum_of_powers(&[left], 1)));
        case.expect_eq(
            &photons.buffer,
            photons.start.iter().map(|photon| photon.after(steps, grid)),
        );
        energy
    }

    /// An invariant, which needs no reference: what the photons lost, the cells gained.
    fn conserves_energy(&self, case: &mut Case, cells: &[f64]) {
        let before: f64 = widen(self.energies.initial()).iter().sum();
        let after: f64 = widen(&case.read(&self.energies)).iter().chain(cells).sum();
        let terms = self.energies.len() * (2 * self.steps as usize + 1);
        case.ensure(
            (after - before).abs() <= self.error_bound(before, terms, 1),
            format_args!(
                "energy is conserved: {before} went in, and photons and cells hold {after}"
            ),
        );
    }

    fn sum_of_powers(&self, energies: &[f64], power: i32) -> (f64, f64) {
        let sum = energies.iter().fold(0.0, |sum, energy| sum + energy.powi(power));
        (sum, self.error_bound(sum, energies.len(), power))
    }

    /// A bound on the error of a sum of `terms` energies, each raised to `power`, in any order.
    ///
    /// With `absorbed` below 2/3, a step adds at most `3u` to the relative error of an energy, and
    /// `u` more in the reference; `4u` covers the few last operations. A power multiplies that.
    /// No term is negative, so each addition, on either side, costs at most `u` of the whole sum.
    /// An atomic addition also flushes a subnormal term to zero.
    fn error_bound(&self, sum: f64, terms: usize, power: i32) -> f64 {
        let roundings = f64::from(power * 4 * (self.steps + 1)) + 2.0 * terms as f64;
        roundings * T::ROUNDOFF * sum + terms as f64 * T::TINY
    }
}
