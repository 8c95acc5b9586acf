//! `tlpha watch`.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    files::{self, read_model_file},
    hub::Hub,
    interrupt, server, sources,
    token::Token,
    watch::{
        Judge, Store,
        settings::{Settings, Verdicts},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of settings. The options below take its place
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[arg(long, value_name = "SPEC", help = sources::HELP)]
    source: Vec<String>,
    /// The model to begin with. Restarts go on from the stored state
    #[arg(long)]
    model: Option<PathBuf>,
    /// Begin with the model again, and lose the stored devices
    #[arg(long)]
    replace_model: bool,
    /// The SQLite file of profiles and alerts [default: state.sqlite in the agent's folder]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Which verdicts go to stdout, beside the alerts [default: refused]
    #[arg(long)]
    verdicts: Option<Verdicts>,
    /// For the page, the API and the metrics, on 127.0.0.1; 0 picks a free one [default: 8573]
    #[arg(long)]
    port: Option<u16>,
}

impl Args {
    fn settings(self) -> Result<Settings> {
        let file = self.config.as_deref().map(Settings::read).transpose()?.unwrap_or_default();
        Ok(Settings {
            sources: if self.source.is_empty() { file.sources } else { self.source },
            model: self.model.or(file.model),
            state: self.state.or(file.state),
            verdicts: self.verdicts.unwrap_or(file.verdicts),
            port: self.port.unwrap_or(file.port),
            ..file
        })
    }
}

#[tokio::main]
pub async fn run(args: Args) -> Result<()> {
    let (replace_model, settings, home) = (args.replace_model, args.settings()?, files::home()?);
    ensure!(!settings.sources.is_empty(), "there is nothing to watch; give --source, or sources in the settings");
    ensure!(settings.model.is_some() || !replace_model, "--replace-model needs a model");
    let tokens = [Token::main()?, Token::limited()?];
    let path = settings.state.clone().unwrap_or(home.join("state.sqlite"));
    let store = Store::open(&path)?;
    let listener = server::listen(settings.port).await?;
    if let Some(model) = &settings.model {
        let begun = read_model_file(model).and_then(|file| store.begin_with(&file, replace_model));
        begun.with_context(|| format!("cannot begin with the model {}", model.display()))?;
    }
    let engine = store.resume().with_context(|| format!("cannot read the state {}", path.display()))?;
    let (address, devices) = (format!("http://{}", listener.local_addr()?), engine.model().devices().len());

    let mut interrupted = interrupt::watch()?;
    let (hub, frames) = Hub::start(settings.sources.iter().map(|spec| sources::open(spec)).collect::<Result<_>>()?);
    let judge = Arc::new(Judge::start(engine, store, &settings, hub.clone(), frames)?);
    tracing::info!(address, devices, "watching");
    let [main, limited] = tokens;
    let router = server::router(hub.clone(), main, settings.allow_origins, Some((judge.clone(), limited)));
    tokio::select! {
        never = server::serve(listener, router) => match never {},
        () = judge.died() => bail!("the engine stopped"),
        _ = interrupted.changed() => {}
    }
    hub.stop();
    judge.finish().await
}
