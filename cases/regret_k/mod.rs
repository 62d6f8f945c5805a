//! Regret-K insertion: which removed order goes in first.

mod edges;
pub(crate) mod reference;
mod twins;

use warpcheck::{Buffer, Case, Check, Values, source};

use crate::family::Family;
use crate::float::{Float, widen};

pub use edges::edges;
pub use twins::{crashing_compiler, twins};

const INF: f64 = f64::INFINITY;

fn family() -> Family {
    Family {
        name: "regret_k",
        source: source!("regret_k.cu"),
        templates: &["regret_2", "regret_k", "choose_order"],
    }
}

/// The checks of the correct kernels. Each must give the same results in every build.
pub fn checks() -> Vec<Check> {
    let family = family();
    let checks = [
        family.check("two_f32", two::<f32>),
        family.check("two_f64", two::<f64>),
        family.check("any_k_f32", any_k::<f32>),
        family.check("any_k_f64", any_k::<f64>),
        family.check("choice_f32", choice::<f32>),
        family.check("choice_f64", choice::<f64>),
    ];
    checks.map(in_every_build).into()
}

fn in_every_build(check: Check) -> Check {
    check.build(["-DINLINING=__noinline__"]).build(["-G"]).build(["--fmad=false"])
}

/// The cost of each order at each place.
struct Table<T> {
    orders: usize,
    places: usize,
    costs: Buffer<T>,
}

impl<T: Float> Table<T> {
    fn draw(case: &mut Case) -> Self {
        let (orders, places) = (case.size("orders", 0..=150), case.size("places", 0..=12));
        let costs = Values::range(T::range(-1000.0, 1000.0)).include([T::nearest(INF)]);
        Self { orders, places, costs: case.input("costs", orders * places, costs) }
    }

    /// At least one block, since a grid of none is an invalid launch.
    fn blocks(&self) -> usize {
        self.orders.div_ceil(64).max(1)
    }

    /// No difference is negative, and each is rounded fewer than `k` times on its way into the
    /// sum, here as in the reference. So the relative error is below `2 k u`.
    fn expect_regrets(&self, case: &mut Case, regrets: &Buffer<T>, k: usize) {
        let costs = widen(self.costs.initial());
        let rows = (0..self.orders).map(|order| &costs[order * self.places..][..self.places]);
        let want = rows.map(|row| reference::regret(row, k));
        case.expect_within(
            regrets,
            want.map(|want| (want, 2.0 * k as f64 * T::ROUNDOFF * want.max(0.0))),
        );
    }
}

fn two<T: Float>(case: &mut Case) {
    let table = Table::<T>::draw(case);
    let regrets = case.output("regrets", table.orders);
    let args = (table.orders as i32, table.places as i32, &table.costs, &regrets);
    case.launch(&T::instance("regret_2"), table.blocks(), 64, args);
    table.expect_regrets(case, &regrets, 2);
}

fn any_k<T: Float>(case: &mut Case) {
    let (table, k) = (Table::<T>::draw(case), case.size("k", 1..=8));
    regrets_of(case, &table, k);
}

fn regrets_of<T: Float>(case: &mut Case, table: &Table<T>, k: usize) -> Buffer<T> {
    let regrets = case.output("regrets", table.orders);
    let args = (table.orders as i32, table.places as i32, k as i32, &table.costs, &regrets);
    case.launch(&T::instance("regret_k"), table.blocks(), 64, args);
    table.expect_regrets(case, &regrets, k);
    regrets
}

/// Regrets are whole numbers, from few enough that ties are common.
fn choice<T: Float>(case: &mut Case) {
    let (orders, greatest) = (case.size("orders", 0..=300), case.pick("greatest", &[2, 1000]));
    let regret = |level: i16| T::nearest(if level < 0 { -INF } else { level.into() });
    let values: Vec<T> =
        case.array("levels", orders, -1..=greatest).into_iter().map(regret).collect();
    let regrets = case.input_from("regrets", &values);
    choose(case, &regrets, &values);
}

fn choose<T: Float>(case: &mut Case, regrets: &Buffer<T>, values: &[T]) -> Buffer<i32> {
    let chosen = case.output("chosen", 1);
    case.launch(&T::instance("choose_order"), 1, 64, (values.len() as i32, regrets, &chosen));
    case.expect(
        &chosen,
        [reference::choose_order(&widen(values)).map_or(-1, |order| order as i32)],
    );
    chosen
}
