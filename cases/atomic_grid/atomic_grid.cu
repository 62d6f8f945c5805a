// Photons drift over a grid that wraps round at its edges, and give up their energy to its cells.

// Positions are in fixed point, so that no rounding decides which cell a photon is in.
constexpr unsigned UNITS_PER_CELL = 256;

struct Grid {
    unsigned columns, rows;
};

// A photon moves less than one cell a step along each axis.
struct Photon {
    unsigned x, y;
    int dx, dy;
};

// The usual Monte Carlo tally: the sum of the deposits, and that of their squares for the variance.
template <typename T>
struct Cell {
    T energy, squares;
};

// Every kernel strides over its work, so any launch of up to three dimensions will do.
__device__ unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ unsigned launch_threads() { return gridDim.x * gridDim.y * gridDim.z * block_threads(); }

__device__ unsigned rank_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ unsigned rank_in_launch() {
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    return block * block_threads() + rank_in_block();
}

// The n-th number of the SplitMix64 sequence that starts at `seed`, scaled to below `limit`.
__device__ unsigned random_below(unsigned limit, unsigned long long seed, unsigned n) {
    unsigned long long z = seed + (n + 1ULL) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (z ^ z >> 31) % limit;
}

__global__ void emit(Grid grid, unsigned long long seed, unsigned count, Photon* photons) {
    constexpr unsigned SPEEDS = 2 * UNITS_PER_CELL - 1;
    for (unsigned i = rank_in_launch(); i < count; i += launch_threads()) {
        photons[i].x = random_below(grid.columns * UNITS_PER_CELL, seed, 4 * i);
        photons[i].y = random_below(grid.rows * UNITS_PER_CELL, seed, 4 * i + 1);
        photons[i].dx = random_below(SPEEDS, seed, 4 * i + 2) - SPEEDS / 2;
        photons[i].dy = random_below(SPEEDS, seed, 4 * i + 3) - SPEEDS / 2;
    }
}

__device__ unsigned cell_of(Grid grid, Photon photon) {
    unsigned column = photon.x / UNITS_PER_CELL, row = photon.y / UNITS_PER_CELL;
    return row * grid.columns + column;
}

__device__ unsigned advance(unsigned position, int speed, unsigned cells) {
    unsigned extent = cells * UNITS_PER_CELL;
    return (position + extent + speed) % extent;
}

template <typename T>
__device__ void add_to(Cell<T>* cell, T energy, T squares) {
    atomicAdd(&cell->energy, energy);
    atomicAdd(&cell->squares, squares);
}

template <typename T>
__device__ void deposit(Cell<T>* cell, T energy) {
    add_to(cell, energy, energy * energy);
}

// Moves each photon `steps` times. Each time it gives up the fraction `absorbed` of its energy,
// which is 1 - exp(-dt / t_damp): to its cell, or half each to the two between which it crosses.
template <typename T>
__device__ void follow_photons(Grid grid, int steps, T absorbed, unsigned count, Photon* photons,
                               T* energies, Cell<T>* cells) {
    for (unsigned i = rank_in_launch(); i < count; i += launch_threads()) {
        Photon photon = photons[i];
        T energy = energies[i];
#pragma unroll 1
        for (int step = 0; step < steps; ++step) {
            unsigned from = cell_of(grid, photon);
            photon.x = advance(photon.x, photon.dx, grid.columns);
            photon.y = advance(photon.y, photon.dy, grid.rows);
            unsigned to = cell_of(grid, photon);
            T given = energy * absorbed;
            if (from == to) {
                deposit(&cells[to], given);
            } else {
                deposit(&cells[from], given / 2);
                deposit(&cells[to], given / 2);
            }
            energy -= given;
        }
        photons[i] = photon;
        energies[i] = energy;
    }
}

template <typename T>
__global__ void transport(Grid grid, int steps, T absorbed, unsigned count, Photon* photons,
                          T* energies, Cell<T>* cells) {
    follow_photons(grid, steps, absorbed, count, photons, energies, cells);
}

// Gathers in shared memory first, so that each block adds to each global cell once.
// Needs one `Cell<T>` of dynamic shared memory for each cell of the grid.
template <typename T>
__global__ void transport_gathered(Grid grid, int steps, T absorbed, unsigned count,
                                   Photon* photons, T* energies, Cell<T>* cells) {
    extern __shared__ double shared[];
    Cell<T>* tile = reinterpret_cast<Cell<T>*>(shared);
    unsigned size = grid.columns * grid.rows;

    for (unsigned i = rank_in_block(); i < size; i += block_threads()) tile[i] = {0, 0};
    __syncthreads();
    follow_photons(grid, steps, absorbed, count, photons, energies, tile);
    __syncthreads();
    for (unsigned i = rank_in_block(); i < size; i += block_threads()) {
        add_to(&cells[i], tile[i].energy, tile[i].squares);
    }
}
