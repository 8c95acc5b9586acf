//! Opens the agent's SQLite files: owner-only, each marked with its kind and its format version.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use rusqlite::{Connection, TransactionBehavior};

use crate::files::Output;

pub struct Format {
    /// SQLite's `application_id`.
    pub mark: [u8; 4],
    pub version: u32,
    pub schema: &'static str,
    /// Whether the first connection keeps all others out for as long as it lives.
    pub exclusive: bool,
}

/// Makes the file if there is none. Refuses one of another kind, or of a newer version.
pub fn open(path: &Path, format: &Format) -> Result<Connection> {
    if !path.exists() {
        // An empty file is an empty database, and SQLite keeps its permissions.
        Output::create_private(path)?.write(&[])?;
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(1))?;
    connection.pragma_update(None, "locking_mode", if format.exclusive { "EXCLUSIVE" } else { "NORMAL" })?;
    // Below EXTRA, a power cut just after a commit can bring the journal back, and so undo the commit.
    connection.pragma_update(None, "synchronous", "EXTRA")?;

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Exclusive)?;
    let number = |query| transaction.query_row(query, [], |row| row.get::<_, u32>(0));
    let (mark, version) = (u32::from_be_bytes(format.mark), format.version);
    if number("SELECT count(*) FROM sqlite_schema")? == 0 {
        transaction.execute_batch(format.schema)?;
        transaction.pragma_update(None, "application_id", mark)?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    ensure!(number("PRAGMA application_id")? == mark, "it is another program's database, or holds something else");
    check_version(number("PRAGMA user_version")?.into(), version)?;
    transaction.commit()?;
    Ok(connection)
}

pub fn check_version(found: u64, newest: u32) -> Result<()> {
    ensure!(found <= newest.into(), "it has format version {found}, and this tlpha reads up to {newest}; update tlpha");
    Ok(())
}
