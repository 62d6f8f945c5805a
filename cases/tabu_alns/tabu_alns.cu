// A tabu search over which bus schedules run, to carry parcel orders.
//
// A timetable is a set of schedules, one bit each. It costs their fixed costs plus the mean, over
// scenarios, of the cost of assigning that scenario's orders. For each neighbour of the present
// timetable the host launches `assign_orders` and `price_timetable`, and then `make_move` once.

#include <cassert>

#include "../regret_k/regret_k.cu"

constexpr int MAX_SCHEDULES = 8, MAX_ORDERS = 8;
constexpr int UNSERVED = -1, NO_MOVE = -1;

struct Problem {
    int schedules, orders, scenarios;  // At least 1 of each.
    float penalty;                     // For each order left unserved. It exceeds every fare.
    const float* fixed_costs;          // [schedule]
    const int* capacities;             // [schedule]
    const int* demands;                // [scenario][order]
    const float* fares;                // [scenario][order][schedule], infinite off the route
};

struct Repair {
    int insertion;  // An index into `insertions`.
    int k;          // The K of regret insertion.
    int removals;   // How many orders each round takes out.
    int first_round, rounds;
};

// ---- One scenario: removal and repair

struct Scenario {
    int schedules, orders;
    const int* demands;
    const float* fares;

    __device__ float fare(int order, int s) const { return fares[order * schedules + s]; }
};

struct Assignment {
    int schedule_of[MAX_ORDERS];
    int room[MAX_SCHEDULES];  // Negative for a schedule that does not run.
};

// An insertion operator says how urgent an order is, from its costs. The most urgent goes in first.
using Urgency = float (*)(const float* costs, int places, int k);

__device__ int cheapest_place(const float* costs, int places) {
    int cheapest = 0;
#pragma unroll 1
    for (int place = 1; place < places; ++place) {
        if (costs[place] < costs[cheapest]) cheapest = place;
    }
    return cheapest;
}

__device__ float greedy(const float* costs, int places, int) {
    return -costs[cheapest_place(costs, places)];
}

__device__ float by_regret(const float* costs, int places, int k) {
    return regret_of(costs, places, k);
}

__device__ Urgency insertions[] = {greedy, by_regret};

__device__ __noinline__ void insert(const Scenario& scenario, Assignment& plan, int order,
                                    int schedule) {
    plan.schedule_of[order] = schedule;
    plan.room[schedule] -= scenario.demands[order];
    assert(plan.room[schedule] >= 0);
}

__device__ void remove(const Scenario& scenario, Assignment& plan, int order) {
    int schedule = plan.schedule_of[order];
    if (schedule != UNSERVED) plan.room[schedule] += scenario.demands[order];
    plan.schedule_of[order] = UNSERVED;
}

// Inserts unserved orders, each at its cheapest place, until none fits.
__device__ __noinline__ void repair(const Scenario& scenario, const Repair& settings,
                                    Assignment& plan) {
    Urgency urgency = insertions[settings.insertion];
    while (true) {
        Candidate<float> next = {-INFINITY, NO_ORDER};
        int place = 0;
#pragma unroll 1
        for (int order = 0; order < scenario.orders; ++order) {
            if (plan.schedule_of[order] != UNSERVED) continue;
            float costs[MAX_SCHEDULES];
#pragma unroll 1
            for (int s = 0; s < scenario.schedules; ++s) {
                bool fits = scenario.demands[order] <= plan.room[s];
                costs[s] = fits ? scenario.fare(order, s) : INFINITY;
            }
            next = better(next, {urgency(costs, scenario.schedules, settings.k), order});
            if (next.order == order) place = cheapest_place(costs, scenario.schedules);
        }
        if (next.order == NO_ORDER) return;
        insert(scenario, plan, next.order, place);
    }
}

__device__ float cost_of(const Scenario& scenario, const Assignment& plan, float penalty) {
    float cost = 0;
#pragma unroll 1
    for (int order = 0; order < scenario.orders; ++order) {
        int schedule = plan.schedule_of[order];
        cost += schedule == UNSERVED ? penalty : scenario.fare(order, schedule);
    }
    return cost;
}

// Fills an empty plan. Then each round removes a run of orders that starts at the round's number,
// repairs the plan, and keeps the result if it is cheaper.
__device__ __noinline__ float improve(const Scenario& scenario, const Repair& settings,
                                      float penalty, Assignment& plan) {
    repair(scenario, settings, plan);
    float cost = cost_of(scenario, plan, penalty);
    int end = settings.first_round + settings.rounds;
    for (int round = settings.first_round; round < end; ++round) {
        Assignment trial = plan;
#pragma unroll 1
        for (int i = 0; i < settings.removals; ++i) {
            remove(scenario, trial, (int(round) + i) % scenario.orders);
        }
        repair(scenario, settings, trial);
        float trial_cost = cost_of(scenario, trial, penalty);
        if (trial_cost < cost) {
            plan = trial;
            cost = trial_cost;
        }
    }
    return cost;
}

// One thread to a scenario. Writes each scenario's cost, and the schedule of each of its orders.
__global__ void assign_orders(Problem problem, Repair settings, unsigned timetable, float* costs,
                              int* schedule_of) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= problem.scenarios) return;
    int first_order = index * problem.orders;
    Scenario scenario = {problem.schedules, problem.orders, problem.demands + first_order,
                         problem.fares + first_order * problem.schedules};
    Assignment plan = {};
#pragma unroll 1
    for (int s = 0; s < problem.schedules; ++s) {
        plan.room[s] = timetable >> s & 1 ? problem.capacities[s] : -1;
    }
#pragma unroll 1
    for (int order = 0; order < problem.orders; ++order) plan.schedule_of[order] = UNSERVED;

    costs[index] = improve(scenario, settings, problem.penalty, plan);
#pragma unroll 1
    for (int order = 0; order < problem.orders; ++order) {
        schedule_of[first_order + order] = plan.schedule_of[order];
    }
}

// ---- The search over timetables. Its kernels take one thread each.

// Divides last, so that with whole costs, timetables that tie exactly also tie as floats.
__global__ void price_timetable(Problem problem, unsigned timetable, const float* costs,
                                float* price) {
    float total = 0;
#pragma unroll 1
    for (int s = 0; s < problem.schedules; ++s) {
        if (timetable >> s & 1) total += problem.fixed_costs[s] * problem.scenarios;
    }
#pragma unroll 1
    for (int scenario = 0; scenario < problem.scenarios; ++scenario) total += costs[scenario];
    *price = total / problem.scenarios;
}

struct Search {
    unsigned timetable, best_timetable;
    float best_price;
    int last_move;  // The schedule that was switched, or NO_MOVE if every switch was tabu.
    int oldest;     // The slot of the tabu list that the next move replaces.
};

__device__ bool is_tabu(const int* tabu, int tenure, int move) {
#pragma unroll 1
    for (int i = 0; i < tenure; ++i) {
        if (tabu[i] == move) return true;
    }
    return false;
}

// Moves to the cheapest neighbour, where `prices[s]` is the price with schedule `s` switched.
// The last `tenure` moves are tabu, unless they lead to the best price yet.
__global__ void make_move(int neighbours, const float* prices, int tenure, int* tabu,
                          Search* search) {
    int move = NO_MOVE;
#pragma unroll 1
    for (int s = 0; s < neighbours; ++s) {
        bool allowed = prices[s] < search->best_price || !is_tabu(tabu, tenure, s);
        if (allowed && (move == NO_MOVE || prices[s] < prices[move])) move = s;
    }
    search->last_move = move;
    if (move == NO_MOVE) return;

    search->timetable ^= 1u << move;
    if (prices[move] < search->best_price) {
        search->best_timetable = search->timetable;
        search->best_price = prices[move];
    }
    if (tenure == 0) return;
    tabu[search->oldest] = move;
    if (++search->oldest == tenure) search->oldest = 0;
}
