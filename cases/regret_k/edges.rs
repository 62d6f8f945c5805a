//! Named inputs: the ends of K, infinite costs and ties.

use warpcheck::Check;

use super::{INF, Table, choose, family, regrets_of};

/// Named inputs, whose results are a snapshot.
pub fn edges() -> Check {
    let inputs: [(_, _, &[[f64; 3]]); 7] = [
        ("no orders", 2, &[]),
        ("K = 1", 1, &[[4., 1., 9.], [2., 7., 3.]]),
        ("K = 2", 2, &[[2., 7., 3.], [4., 1., 9.]]),
        ("K above the number of places", 8, &[[2., 7., 3.], [4., 1., 9.]]),
        ("infinite costs", 3, &[[INF, INF, INF], [INF, 5., INF], [INF, 5., 1.]]),
        ("no feasible place at all", 2, &[[INF, INF, INF]]),
        ("ties", 2, &[[6., 6., 9.], [1., 3., 3.], [7., 5., 8.]]),
    ];
    family().check("edges", move |case| {
        for (name, k, rows) in inputs {
            let costs = case.input_from("costs", rows.as_flattened());
            let regrets = regrets_of(case, &Table { orders: rows.len(), places: 3, costs }, k);
            let values = case.read(&regrets);
            let chosen = choose(case, &regrets, &values);
            let chosen = case.read(&chosen)[0];
            case.show(name, format!("{rows:?} with K = {k}: regrets {values:?}, order {chosen}"));
        }
    })
}
