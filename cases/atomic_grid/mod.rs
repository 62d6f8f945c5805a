//! Photons that deposit their energy on a grid by atomic addition.

mod edges;
mod reference;
mod simulation;
mod twins;

use warpcheck::{Case, Check, source};

use crate::family::Family;
use crate::float::Float;
use reference::{Grid, Photon, UNITS_PER_CELL};
use simulation::{Kernel, Shape, Simulation};

pub use edges::edges;
pub use twins::twins;

fn family() -> Family {
    Family {
        name: "atomic_grid",
        source: source!("atomic_grid.cu"),
        templates: &["transport", "transport_gathered"],
    }
}

/// The checks of the correct kernels.
pub fn checks() -> Vec<Check> {
    let family = family();
    vec![
        family.check("direct_f32", |case| scattered::<f32>(case, Kernel::Direct)),
        family.check("direct_f64", |case| scattered::<f64>(case, Kernel::Direct)),
        family.check("gathered_f32", |case| scattered::<f32>(case, Kernel::Gathered)),
        family.check("gathered_f64", |case| scattered::<f64>(case, Kernel::Gathered)),
        family.check("crowded", crowded),
    ]
}

/// Photons start at seeded random places.
fn scattered<T: Float>(case: &mut Case, kernel: Kernel) {
    let (simulation, shape) = (Simulation::<T>::draw(case), Shape::draw(case));
    let photons = simulation.emit(case, shape, simulation.grid);
    simulation.transport(case, kernel, shape, simulation.grid, &photons);
    simulation.verify(case, &photons);
}

/// Every photon rests in the last cell, so every addition contends with every other.
fn crowded(case: &mut Case) {
    let (simulation, shape) = (Simulation::<f32>::draw(case), Shape::draw(case));
    let kernel = case.pick("kernel", &[Kernel::Direct, Kernel::Gathered]);
    let Grid { columns, rows } = simulation.grid;
    let photon =
        Photon { x: columns * UNITS_PER_CELL - 1, y: rows * UNITS_PER_CELL - 1, dx: 0, dy: 0 };
    let photons = simulation.place(case, vec![photon; simulation.energies.len()]);
    simulation.transport(case, kernel, shape, simulation.grid, &photons);
    simulation.verify(case, &photons);
}
