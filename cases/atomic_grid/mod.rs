//! Photons that deposit their energy on a grid by atomic addition.

mod reference;
mod simulation;
mod twins;

use warpcheck::{Case, Check, source};

use crate::family::Family;
use crate::float::Float;
use reference::{Grid, Photon, UNITS_PER_CELL};
use simulation::{Kernel, Shape, Simulation};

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

/// Named inputs, whose results are a snapshot. Each photon has 16 and gives up half, twice.
pub fn edges() -> Check {
    let photon = |x, y, dx, dy| Photon { x, y, dx, dy };
    let inputs = [
        ("no photons", (2, 1), vec![]),
        ("a 1 × 1 grid, whose borders lead back to it", (1, 1), vec![photon(0, 0, -255, 255)]),
        ("100 photons in one cell", (2, 2), vec![photon(300, 10, 1, 1); 100]),
        ("a crossing", (3, 1), vec![photon(255, 0, 1, 0)]),
        ("a crossing of the left edge", (3, 1), vec![photon(0, 0, -1, 0)]),
        ("a crossing of a corner, on a tall grid", (2, 3), vec![photon(255, 511, 1, 1)]),
    ];
    family().check("edges", move |case| {
        for (name, (columns, rows), photons) in inputs.clone() {
            let (grid, energies) = (Grid { columns, rows }, vec![16.0f32; photons.len()]);
            let simulation = Simulation::new(case, grid, 2, 0.5, &energies);
            let shape = Shape { blocks: [2, 1, 2], threads: [4, 2, 3] };
            let placed = simulation.place(case, photons);
            simulation.transport(case, Kernel::Gathered, shape, grid, &placed);
            let cells = simulation.verify(case, &placed);
            case.show(name, format!("{:?}", cells.chunks(columns as usize).collect::<Vec<_>>()));
        }
    })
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
