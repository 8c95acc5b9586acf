//! Results on the terminal and in files.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tlpha_core::{
    eval::Results,
    protocol::lab::{Export, Figures, Table},
};

use crate::{
    files::{Output, check_not_an_input},
    progress::printable,
};

/// CSV, JSON and SVG.
pub struct Files([PathBuf; 3]);

impl Files {
    /// Fails now if they could not be written later. No draft waits through the runs, for an interrupt to strand.
    pub fn create(folder: &Path, stem: &str, inputs: &[PathBuf]) -> Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let paths = ["csv", "json", "svg"].map(|extension| folder.join(format!("{stem}.{extension}")));
        for path in &paths {
            check_not_an_input(path, inputs)?;
            Output::create(path)?;
        }
        Ok(Self(paths))
    }

    pub fn write(self, results: &Results, figures: &Figures) -> Result<()> {
        let contents = [results.export(Export::Csv), results.export(Export::Json), tlpha_plot::sheet(figures).into()];
        for (path, bytes) in self.0.iter().zip(contents) {
            Output::create(path)?.write(&bytes)?;
            eprintln!("wrote {}", path.display());
        }
        Ok(())
    }
}

pub fn print(figures: &Figures) -> Result<()> {
    figures.notes.iter().for_each(|note| eprintln!("note: {}", printable(note)));
    let mut out = io::stdout().lock();
    writeln!(out, "{}\n{}", printable(&figures.outline.title), printable(&figures.outline.caption))?;
    Ok(figures.tables.iter().try_for_each(|table| print_table(table, &mut out))?)
}

fn print_table(table: &Table, out: &mut impl Write) -> io::Result<()> {
    let rows = || [&table.header].into_iter().chain(&table.rows);
    let width = |column: usize| rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table.header.len()).map(width).collect();
    writeln!(out, "\n{}", printable(&table.title))?;
    for row in rows() {
        let padded = |(cell, width): (&String, &usize)| printable(cell) + &" ".repeat(width + 2 - cell.chars().count());
        writeln!(out, "{}", row.iter().zip(&widths).map(padded).collect::<String>().trim_end())?;
    }
    Ok(())
}
