//! Regret by its definition: sort, take K, and sum.

/// The regret of an order with these insertion costs, or minus infinity if none is feasible.
pub fn regret(costs: &[f64], k: usize) -> f64 {
    let mut feasible: Vec<f64> = costs.iter().copied().filter(|cost| cost.is_finite()).collect();
    feasible.sort_by(f64::total_cmp);
    feasible.truncate(k);
    match feasible.first() {
        Some(cheapest) => feasible.iter().map(|cost| cost - cheapest).sum(),
        None => f64::NEG_INFINITY,
    }
}

/// The first order of greatest regret, among those that have a feasible place.
pub fn choose_order(regrets: &[f64]) -> Option<usize> {
    let greatest = regrets.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    regrets.iter().position(|&regret| regret == greatest && regret.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    /// Tries every set of places: the largest of at most `k` that is feasible, and then cheapest.
    fn by_brute_force(costs: &[f64], k: usize) -> f64 {
        let sum = |set: u32| (0..costs.len()).filter(|i| set >> i & 1 == 1).map(|i| costs[i]).sum();
        let cheapest_set = |size: usize| {
            let sets = (0..1u32 << costs.len()).filter(|set| set.count_ones() as usize == size);
            sets.map(sum).fold(INF, f64::min)
        };
        let count = (1..=k).rev().find(|&size| cheapest_set(size) < INF);
        count.map_or(-INF, |count| cheapest_set(count) - count as f64 * cheapest_set(1))
    }

    #[test]
    fn agrees_with_brute_force_on_every_small_row() {
        const COSTS: [f64; 4] = [-1.0, 2.0, 7.0, INF];
        for places in 0..=5 {
            for digits in 0..1usize << (2 * places) {
                let costs: Vec<_> = (0..places).map(|i| COSTS[digits >> (2 * i) & 3]).collect();
                for k in 1..=6 {
                    assert_eq!(regret(&costs, k), by_brute_force(&costs, k), "{costs:?}, K = {k}");
                }
            }
        }
    }

    #[test]
    fn chooses_the_first_of_equal_regrets_and_never_an_infeasible_order() {
        assert_eq!(choose_order(&[-INF, 3.0, 1.0, 3.0]), Some(1));
        assert_eq!(choose_order(&[-INF, -INF]), None);
        assert_eq!(choose_order(&[]), None);
    }
}
