#include <math.h>

// Takes the cheapest remaining place, k times over. Needs places <= 32.
void reference(int orders, int places, int k, const float* costs, float* regrets) {
    for (int order = 0; order < orders; ++order, costs += places) {
        unsigned taken = 0;
        float cheapest = INFINITY, regret = 0;
        for (int count = 0; count < k; ++count) {
            int next = 0;
            float cost = INFINITY;
            for (int place = 0; place < places; ++place) {
                if (!(taken >> place & 1) && costs[place] < cost) cost = costs[next = place];
            }
            if (cost == INFINITY) break;
            if (count == 0) cheapest = cost;
            regret += cost - cheapest;
            taken |= 1u << next;
        }
        regrets[order] = taken ? regret : -INFINITY;
    }
}
