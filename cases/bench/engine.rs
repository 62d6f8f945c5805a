//! Times one input of each benchmark kernel on one core, with every check on.

use std::time::Instant;

use criterion::{Criterion, criterion_group, criterion_main};
use warpcheck::{Device, Verdict};

fn kernels(criterion: &mut Criterion) {
    let core = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for name in ["axpy", "reduce", "matmul", "laguerre"] {
        // cargo runs a benchmark in its package's folder.
        let check = warpcheck::manifest::load(format!("{name}.toml")).unwrap().without_saving();
        criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|inputs| {
                let (check, start) = (check.clone().runs(inputs), Instant::now());
                let report = core.install(|| check.run_on(Device::Cpu));
                assert_eq!(
                    (report.verdict, report.runs),
                    (Verdict::Pass, inputs),
                    "{}",
                    report.to_json()
                );
                start.elapsed()
            });
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = kernels
}
criterion_main!(benches);
