//! Named inputs: empty, crowded and crossing.

use warpcheck::Check;

use super::family;
use super::reference::{Grid, Photon};
use super::simulation::{Kernel, Shape, Simulation};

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
