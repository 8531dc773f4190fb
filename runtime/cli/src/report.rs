//! What `journal`, `undo`, `policy` and their kin print: a table for people, or JSON for scripts.

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::terminal;

#[derive(Clone, Copy, Default, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

/// The choice between the two.
#[derive(clap::Args, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Report {
    /// How to show the result
    #[arg(
        long,
        alias = "output",
        value_name = "FORMAT",
        value_enum,
        global = true,
        default_value_t
    )]
    out: Format,
}

impl Report {
    /// `data` as JSON, or else what `text` gives.
    pub fn render(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<String> {
        Ok(match self.out {
            Format::Json => serde_json::to_string_pretty(data)?,
            Format::Text => terminal::defuse(text().trim_end(), &[]).into_owned(),
        })
    }

    /// Prints that.
    pub fn show(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        terminal::print(&self.render(data, text)?).context("cannot write to standard output")
    }

    /// The same for a list, of which no rows make no line.
    pub fn list(&self, data: &impl Serialize, rows: &str) -> Result<()> {
        match self.out {
            Format::Text if rows.is_empty() => Ok(()),
            _ => self.show(data, || rows.to_owned()),
        }
    }
}

/// Rows under a heading, in aligned columns. No cell can forge a row.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    /// A longer cell pushes its own row aside, and not all the others.
    const WIDEST: usize = 60;
    let escaped = |cell: String| cell.replace('\n', "\\n").replace('\t', "\\t");
    let rows: Vec<_> = [heading.map(str::to_owned)]
        .into_iter()
        .chain(rows)
        .map(|row| row.map(escaped))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        let lengths = rows.iter().map(|row| row[column].chars().count());
        lengths
            .filter(|&length| length <= WIDEST)
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// A variant without fields, as JSON spells it.
pub fn word(variant: impl Serialize) -> String {
    let json = serde_json::to_value(variant).unwrap_or_default();
    json.as_str().unwrap_or_default().to_owned()
}

/// A cell that may be empty.
pub fn cell(text: &Option<String>) -> String {
    text.clone().unwrap_or_else(|| "-".into())
}
