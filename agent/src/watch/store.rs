//! The watching agent's state, in one SQLite file. Each change is one transaction.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard},
};

use anyhow::{Context, Result, anyhow, ensure};
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use tlpha_core::{
    auth::Model,
    engine::{ALERTS_KEPT, Engine},
    protocol::{Alert, Settings},
};

use crate::database::{self, Format};

const FORMAT: Format = Format { mark: *b"tlph", version: 1, schema: SCHEMA, exclusive: true };
/// Alerts and undelivered messages beyond this many go, oldest first, whatever their age.
const MOST_ROWS: u32 = 100_000;
const SCHEMA: &str = "
    CREATE TABLE engine (only INTEGER PRIMARY KEY CHECK (only = 1), model BLOB NOT NULL, memo BLOB NOT NULL, origin INTEGER);
    CREATE TABLE alerts (number INTEGER PRIMARY KEY, raised_unix_s REAL NOT NULL, json TEXT NOT NULL);
    CREATE TABLE outbox (position INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT NOT NULL);
    CREATE INDEX alerts_by_age ON alerts (raised_unix_s);";

pub struct Store(Mutex<Connection>);

/// What the engine would need after a restart.
pub struct Checkpoint {
    pub model: Vec<u8>,
    pub memo: Vec<u8>,
}

impl Checkpoint {
    pub fn of(engine: &Engine) -> Self {
        Self { model: engine.model().to_bytes(), memo: engine.memo() }
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let explain = |error: anyhow::Error| match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::DatabaseBusy) => anyhow!("another tlpha watch has it; give this one its own with --state"),
            _ => error,
        };
        let connection = database::open(path, &FORMAT).map_err(explain);
        Ok(Self(Mutex::new(connection.with_context(|| format!("cannot open the state {}", path.display()))?)))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().expect("no thread panics in a transaction")
    }

    /// Takes a model file as the one to judge with, unless the state already grew from it.
    /// The same command line then serves every restart, and never undoes an enrolment.
    pub fn begin_with(&self, file: &[u8], replace: bool) -> Result<()> {
        let (memo, origin) = (Engine::new(Model::from_bytes(file)?.settings()).memo(), crc32fast::hash(file));
        let known = self.connection().query_row("SELECT origin FROM engine", [], |row| row.get(0)).optional()?;
        if !replace && known == Some(Some(origin)) {
            return Ok(());
        }
        let advice = "add --replace-model to lose them, or leave out the model to go on with them";
        ensure!(
            replace || self.resume()?.model().is_empty(),
            "the state has devices that did not come from this model; {advice}"
        );
        self.connection().execute("REPLACE INTO engine VALUES (1, ?, ?, ?)", params![file, memo, origin])?;
        Ok(())
    }

    pub fn resume(&self) -> Result<Engine> {
        let read = |row: &rusqlite::Row| Ok(Checkpoint { model: row.get(0)?, memo: row.get(1)? });
        let stored = self.connection().query_row("SELECT model, memo FROM engine", [], read).optional()?;
        let Checkpoint { model, memo } = stored.unwrap_or_else(|| Checkpoint::of(&Engine::new(Settings::default())));
        let latest = self.select_alerts("SELECT json FROM alerts ORDER BY number DESC LIMIT ?", ALERTS_KEPT as i64)?;
        Ok(Engine::resume(Model::from_bytes(&model)?, &memo, latest)?)
    }

    /// With `post`, each alert also waits in the outbox until the broker has it.
    pub fn write(&self, checkpoint: Option<&Checkpoint>, alerts: &[Alert], post: bool) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction()?;
        if let Some(Checkpoint { model, memo }) = checkpoint {
            let keep_origin = "REPLACE INTO engine VALUES (1, ?, ?, (SELECT origin FROM engine))";
            transaction.execute(keep_origin, params![model, memo])?;
        }
        for alert in alerts {
            let json = serde_json::to_string(alert)?;
            let row = params![i64::try_from(alert.number)?, alert.raised_unix_s, json];
            transaction.execute("REPLACE INTO alerts VALUES (?, ?, ?)", row)?;
            transaction.execute("INSERT INTO outbox (json) SELECT ? WHERE ?", params![json, post])?;
        }
        Ok(transaction.commit()?)
    }

    /// The newest alert always stays, so that numbers are never used twice.
    pub fn forget_before(&self, unix_s: f64) -> Result<()> {
        let connection = self.connection();
        let alerts =
            "DELETE FROM alerts WHERE number <= (SELECT max(number) FROM alerts) - iif(raised_unix_s < ?, 1, ?)";
        connection.execute(alerts, params![unix_s, MOST_ROWS])?;
        let outbox = "DELETE FROM outbox WHERE position <= (SELECT max(position) FROM outbox) - ?";
        let lost = connection.execute(outbox, [MOST_ROWS])?;
        if lost > 0 {
            tracing::error!(lost, "the outbox is full, so its oldest messages will never reach the broker");
        }
        Ok(())
    }

    /// At most a thousand, oldest first.
    pub fn alerts_after(&self, number: i64) -> Result<Vec<Alert>> {
        self.select_alerts("SELECT json FROM alerts WHERE number > ? ORDER BY number LIMIT 1000", number)
    }

    fn select_alerts(&self, query: &str, parameter: i64) -> Result<Vec<Alert>> {
        let connection = self.connection();
        let mut statement = connection.prepare(query)?;
        let rows = statement.query_map([parameter], |row| row.get::<_, String>(0))?;
        rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
    }

    pub fn next_to_post(&self) -> Result<Option<(i64, Alert)>> {
        let query = "SELECT position, json FROM outbox ORDER BY position LIMIT 1";
        let row =
            self.connection().query_row(query, [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?))).optional()?;
        row.map(|(position, json)| Ok((position, serde_json::from_str(&json)?))).transpose()
    }

    pub fn mark_posted(&self, position: i64) -> Result<()> {
        self.connection().execute("DELETE FROM outbox WHERE position = ?", [position])?;
        Ok(())
    }
}
