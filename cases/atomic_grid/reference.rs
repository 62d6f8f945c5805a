//! Photon transport in closed form: where each photon is after `t` steps, and what it has left.

use bytemuck::{Pod, Zeroable};

/// Positions count these, along each axis.
pub const UNITS_PER_CELL: u32 = 256;

/// The extents of the grid, in cells.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    pub columns: u32,
    pub rows: u32,
}

impl Grid {
    /// How many cells it has.
    pub fn size(self) -> usize {
        (self.columns * self.rows) as usize
    }

    fn cell_of(self, photon: Photon) -> usize {
        (photon.y / UNITS_PER_CELL * self.columns + photon.x / UNITS_PER_CELL) as usize
    }
}

/// A position, and how far it changes in a step.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Photon {
    pub x: u32,
    pub y: u32,
    pub dx: i32,
    pub dy: i32,
}

impl Photon {
    /// The same photon, `steps` later.
    pub fn after(self, steps: i32, grid: Grid) -> Self {
        let wrap = |start: u32, speed: i32, cells: u32| {
            (start as i32 + steps * speed).rem_euclid((cells * UNITS_PER_CELL) as i32) as u32
        };
        Self { x: wrap(self.x, self.dx, grid.columns), y: wrap(self.y, self.dy, grid.rows), ..self }
    }
}

/// The photons that `seed` stands for, without end.
pub fn emit(grid: Grid, seed: u64) -> impl Iterator<Item = Photon> {
    use rand_xoshiro::rand_core::{Rng, SeedableRng};

    let mut rng = rand_xoshiro::SplitMix64::seed_from_u64(seed);
    let mut below = move |limit: u32| (rng.next_u64() % u64::from(limit)) as u32;
    std::iter::repeat_with(move || Photon {
        x: below(grid.columns * UNITS_PER_CELL),
        y: below(grid.rows * UNITS_PER_CELL),
        dx: below(511) as i32 - 255,
        dy: below(511) as i32 - 255,
    })
}

/// What a photon that began with `energy` has after `steps`.
pub fn energy_left(energy: f64, absorbed: f64, steps: i32) -> f64 {
    energy * (1.0 - absorbed).powf(steps.into())
}

/// The deposits that each cell receives from these photons, each with its first energy.
pub fn deposits(
    grid: Grid,
    steps: i32,
    absorbed: f64,
    photons: impl Iterator<Item = (Photon, f64)>,
) -> Vec<Vec<f64>> {
    let mut cells = vec![Vec::new(); grid.size()];
    for (photon, energy) in photons {
        for step in 0..steps {
            let given = absorbed * energy_left(energy, absorbed, step);
            match [step, step + 1].map(|t| grid.cell_of(photon.after(t, grid))) {
                [from, to] if from == to => cells[to].push(given),
                both => both.into_iter().for_each(|cell| cells[cell].push(given / 2.0)),
            }
        }
    }
    cells
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_a_photon_that_was_worked_out_on_paper() {
        // It stays in cell 3, crosses the left edge into cell 5, and stays there.
        let grid = Grid { columns: 3, rows: 2 };
        let photon = Photon { x: 150, y: 300, dx: -100, dy: 0 };
        let cells = deposits(grid, 3, 0.5, [(photon, 16.0)].into_iter());
        assert_eq!(cells, [vec![], vec![], vec![], vec![8.0, 2.0], vec![], vec![2.0, 2.0]]);
        assert_eq!(photon.after(3, grid), Photon { x: 618, ..photon });
    }

    #[test]
    fn energy_decays_exponentially_and_all_of_it_reaches_the_cells() {
        let (grid, dt_over_t_damp) = (Grid { columns: 5, rows: 3 }, 0.1f64);
        let absorbed = -(-dt_over_t_damp).exp_m1();
        let cells =
            deposits(grid, 20, absorbed, emit(grid, 7).take(100).map(|photon| (photon, 1.0)));
        let left = (-20.0 * dt_over_t_damp).exp();
        assert!((energy_left(1.0, absorbed, 20) - left).abs() < 1e-15);
        assert!((cells.iter().flatten().sum::<f64>() - 100.0 * (1.0 - left)).abs() < 1e-11);
    }
}
