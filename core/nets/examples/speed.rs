//! Times the fused kernels against stock burn: `speed [--only=FIGURE] [EXECUTION,... [CASE...]]`, where a case is
//! `NETWORK:ROWS:COLUMNS:CLASSES:BATCH`. With `--only` it prints that figure alone, for the scripts in `bench/nets`.

mod common;

use std::time::Instant;

fn main() -> common::Outcome<()> {
    let mut arguments = std::env::args().skip(1).peekable();
    let only = arguments.next_if(|argument| argument.starts_with("--only="));
    let executions = arguments.next().unwrap_or_else(|| "fast,fast-one-thread,stock".to_owned());
    let mut cases: Vec<String> = arguments.collect();
    if cases.is_empty() {
        cases.push("tp-net:128:16:20:32".to_owned());
    }
    if only.is_none() {
        println!("| case | execution | training, samples/s | one frame, µs | adding a class, ms | weights' digest |");
        println!("|---|---|---|---|---|---|");
    }
    let start = Instant::now();
    for case in &cases {
        for execution in executions.split(',') {
            let measure = |figure| common::measure(figure, execution, case, &|| start.elapsed().as_secs_f64());
            if let Some(only) = &only {
                println!("{}", measure(only.trim_start_matches("--only="))?);
                continue;
            }
            let figures = ["training", "frame", "add-class", "digest"].into_iter().map(measure);
            println!("| `{case}` | {execution} | {} |", figures.collect::<Result<Vec<_>, _>>()?.join(" | "));
        }
    }
    Ok(())
}
