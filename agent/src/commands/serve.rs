//! `tlpha serve`.

use std::{net::Ipv4Addr, path::Path};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use crate::{
    files::{self, Output},
    hub::Hub,
    progress::warn,
    server, sources,
    token::Token,
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "SPEC", default_value = "sim", help = sources::HELP)]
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
    let sources = args.source.iter().map(|spec| sources::open(spec)).collect::<Result<_>>()?;

    let address = format!("http://{}/#token={}", listener.local_addr()?, token.reveal());
    println!("{address}");
    if !args.no_open
        && let Err(error) = open_browser(&home, &address)
    {
        warn(&format!("cannot open a browser ({error:#}); open the address above"));
    }
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let router = server::router(Hub::start(sources), token, args.allow_origin);
    tokio::select! {
        served = axum::serve(listener, router) => Ok(served?),
        interrupted = tokio::signal::ctrl_c() => Ok(interrupted?),
    }
}

/// Through a private file, because every user of the machine can read a process's arguments.
fn open_browser(home: &Path, address: &str) -> Result<()> {
    let path = home.join("open.html");
    let page = format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={address}"><title>tlpha</title>"#);
    Output::create_private(&path)?.write(page.as_bytes())?;
    Ok(opener::open_browser(path)?)
}
