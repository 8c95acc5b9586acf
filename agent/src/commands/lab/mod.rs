//! The commands that measure methods.

mod evaluate;
mod experiment;
mod pool;
mod report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compare methods on your own captures
    #[command(after_help = "Example:\n  tlpha evaluate office/ --method profile,tp-net --strangers desk-3 -o results")]
    Evaluate(evaluate::Args),
    /// Rerun a figure of the papers, or an experiment of your own
    #[command(after_help = "Example:\n  tlpha experiment tl-pha-fig3 --quick -o results")]
    Experiment(experiment::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Evaluate(args) => evaluate::run(&args),
            Self::Experiment(args) => experiment::run(&args),
        }
    }
}
