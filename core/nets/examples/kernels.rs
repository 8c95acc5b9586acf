//! Each kernel's GFLOP/s on one thread, against the processor's measured peak: `kernels [FILTER]`.

mod common;

use std::time::Instant;

fn main() {
    let (filter, start) = (std::env::args().nth(1).unwrap_or_default(), Instant::now());
    println!("{}", common::kernel_table(&filter, &|| start.elapsed().as_secs_f64()));
}
