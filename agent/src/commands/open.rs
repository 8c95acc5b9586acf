//! `tlpha open`, and the same for `serve`.

use anyhow::Result;

use crate::{
    files::{self, Output},
    progress::warn,
    server::USUAL_PORT,
    token::Token,
};

#[derive(clap::Args)]
pub struct Args {
    /// On 127.0.0.1; for `serve`, 0 picks a free one
    #[arg(long, default_value_t = USUAL_PORT)]
    pub port: u16,
    /// Do not open a browser
    #[arg(long)]
    pub no_open: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let address = format!("http://127.0.0.1:{}/#token={}", args.port, Token::main()?.reveal());
    println!("{address}");
    if !args.no_open
        && let Err(error) = open_browser(&address)
    {
        warn(&format!("cannot open a browser ({error:#}); open the address above"));
    }
    Ok(())
}

/// Through a private file, because every user of the machine can read a process's arguments.
fn open_browser(address: &str) -> Result<()> {
    let path = files::home()?.join("open.html");
    let page = format!(r#"<!doctype html><meta http-equiv="refresh" content="0;url={address}"><title>tlpha</title>"#);
    Output::create_private(&path)?.write(page.as_bytes())?;
    Ok(opener::open_browser(path)?)
}
