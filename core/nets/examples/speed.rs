//! Times the fused kernels against stock burn: `speed [EXECUTION,... [NETWORK:ROWS:COLUMNS:CLASSES:BATCH...]]`.

mod common;

use std::time::Instant;

fn main() -> common::Outcome<()> {
    let mut arguments = std::env::args().skip(1);
    let executions = arguments.next().unwrap_or_else(|| "fast,fast-one-thread,stock".to_owned());
    let mut cases: Vec<String> = arguments.collect();
    if cases.is_empty() {
        cases.push("tp-net:128:16:20:32".to_owned());
    }
    let start = Instant::now();
    println!("{}", common::HEADER);
    for case in &cases {
        for execution in executions.split(',') {
            println!("{}", common::measure(case, execution, &|| start.elapsed().as_secs_f64())?);
        }
    }
    Ok(())
}
