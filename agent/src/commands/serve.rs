//! `tlpha serve`.

use std::time::Duration;

use anyhow::Result;

use super::open;
use crate::{
    hub::Hub,
    interrupt, server,
    sources::{self, StandIn},
    token::Token,
};

/// How long a silent pipe on stdin holds the browser back, so that the page seldom opens on the simulator first.
const PIPE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "SPEC", next_line_help = true)]
    #[arg(help = format!("{}\n[default: a capture that is piped in, or else sim]", sources::HELP))]
    source: Vec<String>,
    #[command(flatten)]
    page: open::Args,
    /// Let a page hosted at this address connect, with the token
    #[arg(long, value_name = "URL", value_parser = server::parse_origin)]
    allow_origin: Vec<String>,
}

#[tokio::main]
pub async fn run(args: Args) -> Result<()> {
    let (token, listener) = (Token::main()?, server::listen(args.page.port).await?);
    let mut interrupted = interrupt::watch()?;
    let sources = if args.source.is_empty() {
        vec![StandIn::around(sources::open("sim")?, if args.page.no_open { Duration::ZERO } else { PIPE_PATIENCE })]
    } else {
        args.source.iter().map(|spec| sources::open(spec)).collect::<Result<_>>()?
    };
    let (hub, _) = Hub::start(sources);

    open::run(&open::Args { port: listener.local_addr()?.port(), ..args.page })?;
    tokio::select! {
        never = server::serve(listener, server::router(hub.clone(), token, args.allow_origin, None)) => match never {},
        _ = interrupted.changed() => hub.stop(),
    }
    Ok(())
}
