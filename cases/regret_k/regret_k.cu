// The repair step of adaptive large neighbourhood search: which removed order goes in first?
//
// Each order has a cost for each place where it could go, infinite where that is not feasible.
// Its regret is the sum of its K cheapest feasible costs, less their count times the cheapest.
// An order with no feasible place has a regret of minus infinity, and is never chosen.

// Build with -DINLINING=__noinline__ to keep the sums out of line.
#ifndef INLINING
#define INLINING __forceinline__
#endif

constexpr int MAX_K = 8;
constexpr int NO_ORDER = -1;

template <typename T>
__device__ INLINING T regret_of_two(const T* costs, int places) {
    T first = INFINITY, second = INFINITY;
#pragma unroll 1
    for (int place = 0; place < places; ++place) {
        second = min(second, max(first, costs[place]));
        first = min(first, costs[place]);
    }
    if (second == INFINITY) return first == INFINITY ? -INFINITY : 0;
    return second - first;
}

// Needs 1 <= k <= MAX_K.
template <typename T>
__device__ INLINING T regret_of(const T* costs, int places, int k) {
    T cheapest[MAX_K];  // The first `found` are in use, in rising order.
    int found = 0;
#pragma unroll 1
    for (int place = 0; place < places; ++place) {
        T cost = costs[place];
        if (cost == INFINITY) continue;
#pragma unroll 1
        for (int i = 0; i < found; ++i) {
            T held = cheapest[i];
            cheapest[i] = min(held, cost);
            cost = max(held, cost);
        }
        if (found < k) cheapest[found++] = cost;
    }
    if (found == 0) return -INFINITY;

    // A sum of differences does not cancel, and has no product that only some builds would fuse.
    T regret = 0;
#pragma unroll 1
    for (int i = 1; i < found; ++i) regret += cheapest[i] - cheapest[0];
    return regret;
}

// `costs` has a row of `places` for each order.
template <typename T>
__global__ void regret_2(int orders, int places, const T* costs, T* regrets) {
    int order = blockIdx.x * blockDim.x + threadIdx.x;
    if (order < orders) regrets[order] = regret_of_two(costs + size_t(order) * places, places);
}

template <typename T>
__global__ void regret_k(int orders, int places, int k, const T* costs, T* regrets) {
    int order = blockIdx.x * blockDim.x + threadIdx.x;
    if (order < orders) regrets[order] = regret_of(costs + size_t(order) * places, places, k);
}

template <typename T>
struct Candidate {
    T regret;
    int order;
};

// The greater regret wins, and of equal ones the lower order, so grouping does not matter.
template <typename T>
__device__ Candidate<T> better(Candidate<T> a, Candidate<T> b) {
    return a.regret > b.regret || (a.regret == b.regret && a.order < b.order) ? a : b;
}

constexpr int CHOOSE_THREADS = 64;

// Writes the order of greatest regret, or NO_ORDER. Launch one block of CHOOSE_THREADS.
template <typename T>
__global__ void choose_order(int orders, const T* regrets, int* chosen) {
    __shared__ Candidate<T> best[CHOOSE_THREADS];
    int t = threadIdx.x;
    Candidate<T> mine = {-INFINITY, NO_ORDER};
#pragma unroll 1
    for (int order = t; order < orders; order += CHOOSE_THREADS) {
        mine = better(mine, {regrets[order], order});
    }
    best[t] = mine;
#pragma unroll 1
    for (unsigned half = CHOOSE_THREADS / 2; half != 0; half /= 2) {
        __syncthreads();
        if (t < half) best[t] = better(best[t], best[t + half]);
    }
    if (t == 0) *chosen = best[0].order;
}
