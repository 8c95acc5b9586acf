//! `tlpha serve`.

use std::{net::Ipv4Addr, path::Path, time::Duration};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::{
    files::{self, Output},
    hub::Hub,
    interrupt,
    progress::warn,
    server,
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
    /// On 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8573)]
    port: u16,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Let a page hosted at this address connect, with the token
    #[arg(long, value_name = "URL", value_parser = server::parse_origin)]
    allow_origin: Vec<String>,
}

#[tokio::main]
pub async fn run(args: Args) -> Result<()> {
    let home = files::home()?;
    let token = Token::load_or_create(&home.join("token"))?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener =
        listener.with_context(|| format!("cannot listen on port {}; choose another with --port", args.port))?;
    let mut interrupted = interrupt::watch()?;
    let sources = if args.source.is_empty() {
        vec![StandIn::around(sources::open("sim")?, if args.no_open { Duration::ZERO } else { PIPE_PATIENCE })]
    } else {
        args.source.iter().map(|spec| sources::open(spec)).collect::<Result<_>>()?
    };
    let hub = Hub::start(sources);

    let address = format!("http://{}/#token={}", listener.local_addr()?, token.reveal());
    println!("{address}");
    if !args.no_open
        && let Err(error) = open_browser(&home, &address)
    {
        warn(&format!("cannot open a browser ({error:#}); open the address above"));
    }
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let router = server::router(hub.clone(), token, args.allow_origin);
    let served = tokio::select! {
        served = axum::serve(listener, router) => served,
        _ = interrupted.changed() => Ok(()),
    };
    hub.stop();
    Ok(served?)
}

/// Through a private file, because every user of the machine can read a process's arguments.
fn open_browser(home: &Path, address: &str) -> Result<()> {
    let path = home.join("open.html");
    let page = format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={address}"><title>tlpha</title>"#);
    Output::create_private(&path)?.write(page.as_bytes())?;
    Ok(opener::open_browser(path)?)
}
