//! Mistakes with extents, addresses and atomics: some in the kernel, some in the host program.

use warpcheck::{Arg, Case, Check, Kind, Report};

use super::reference::{Grid, Photon};
use super::simulation::{Kernel, Shape, Simulation};
use super::{crowded, family, scattered};

/// Where Linux keeps a program's stack: what `&variable` gives on the host.
const HOST_ADDRESS: u64 = 0x7ffd_5e2c_1a40;
const ONE_CELL: Grid = Grid { columns: 1, rows: 1 };
const SEED: u64 = 0;

/// The checks that must fail.
pub fn twins() -> Vec<Check> {
    let direct = |case: &mut Case| scattered::<f32>(case, Kernel::Direct);
    vec![
        family()
            .twin("total_size_as_extent", total_size_as_extent)
            .fails_at(Kind::OutOfBounds, "atomicAdd(&cell->energy")
            .fails_on_gpu_too()
            .verify(blames_the_transport_on_two_cells),
        family().twin("swapped_extents", swapped_extents).fails_with(Kind::Mismatch),
        family()
            .twin("scalar_by_reference", scalar_by_reference)
            .fails_with(Kind::ArgumentMismatch),
        family().twin("host_pointer", host_pointer).fails_at(Kind::OutOfBounds, "photons[i].x ="),
        family()
            .twin("one_based_index", crowded)
            .edit("grid.columns + column", "grid.columns + column + 1")
            .fails_at(Kind::OutOfBounds, "atomicAdd(&cell->energy"),
        family()
            .twin("plain_addition", direct)
            .edit("atomicAdd(&cell->energy, energy)", "cell->energy += energy")
            .fails_at(Kind::DataRace, "cell->energy += energy"),
        family()
            .twin("energy_not_conserved", direct)
            .edit("energy -= given", "energy -= from == to ? given : given / 2")
            .fails_with(Kind::Mismatch)
            .verify(|report| assert!(report.findings[0].message.contains("energy is conserved"))),
    ]
}

/// It has no oracle, which would often see a photon in the wrong cell before one left the grid.
fn total_size_as_extent(case: &mut Case) {
    let (simulation, shape) = (Simulation::<f32>::draw(case), Shape::draw(case));
    let size = simulation.grid.size() as u32;
    let extents = Grid { columns: size, rows: size };
    let photons = simulation.emit(case, shape, extents);
    simulation.transport(case, Kernel::Direct, shape, extents, &photons);
    case.read(&simulation.cells);
}

fn swapped_extents(case: &mut Case) {
    let (simulation, shape) = (Simulation::<f32>::draw(case), Shape::draw(case));
    let extents = Grid { columns: simulation.grid.rows, rows: simulation.grid.columns };
    let photons = simulation.emit(case, shape, extents);
    simulation.transport(case, Kernel::Direct, shape, extents, &photons);
    simulation.verify(case, &photons);
}

/// CUDA would report the fault at the copy that follows. One cell cannot show it, and two can.
fn blames_the_transport_on_two_cells(report: &Report) {
    let extents = report.input.iter().filter(|(name, _)| name == "columns" || name == "rows");
    assert_eq!(extents.map(|(_, extent)| extent.to_f64()).product::<f64>(), 2.0);
    assert_eq!(report.findings[0].launch, Some(1));
}

fn scalar_by_reference(case: &mut Case) {
    let (count, photons) = (HOST_ADDRESS, case.output::<Photon>("photons", 1));
    case.launch("emit", 1, 1, (Arg::pod(&ONE_CELL), SEED, count, &photons));
}

fn host_pointer(case: &mut Case) {
    let (count, photons) = (1u32, HOST_ADDRESS);
    case.launch("emit", 1, 1, (Arg::pod(&ONE_CELL), SEED, count, photons));
}
