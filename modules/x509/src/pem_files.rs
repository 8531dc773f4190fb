//! The functions that tidy PEM text, whatever it holds.

use saltern_sdk::file::{self, Kind};
use saltern_sdk::regex::Regex;
use saltern_sdk::x509::PublicParts;
use saltern_sdk::{Content, Map, Needs, Outcome, Result, bail, function, needs, state};

use crate::destination::{Destination, FILE, FileArgs, Payload};
use crate::material::Material;
use crate::neighbours::Neighbours;
use crate::output;
use crate::pem::{self, Block};

/// `text` may be the path of any PEM file, which is then copied.
const TEXT: Needs = needs!(read("{text}"), read_key("{text}"));

/// The first entry of `text` whose label matches `label`.
fn entry(text: &Material, label: Option<&str>) -> Result<Block> {
    let blocks = pem::blocks(&text.bytes()?);
    let pattern = label
        .map(|label| Regex::new(&format!("^(?:{label})$")))
        .transpose()?;
    for block in blocks {
        if pattern
            .as_ref()
            .map_or(Ok(true), |pattern| pattern.is_match(&block.label))?
        {
            return Ok(block);
        }
    }
    // Salt repeats the text here, which may be a private key.
    match label {
        Some(label) => bail!(
            "PEM does not contain a single entry of type {label}: {}",
            text.place()
        ),
        None => bail!(
            "PEM text not valid: {} has no whole entry from BEGIN to END",
            text.place()
        ),
    }
}

/// Returns the first entry of a PEM text, with its line breaks put right.
#[function(needs(TEXT))]
pub fn get_pem_entry(
    /// The text, or its file.
    text: Material,
    /// Take the first entry of this type, such as `CERTIFICATE`. It is a regular expression.
    pem_type: Option<String>,
) -> Result<String> {
    Ok(entry(&text, pem_type.as_deref())?.text())
}

/// Returns the first PEM entry of each file that matches a glob, by path. Private keys are left out.
#[function(needs(read("{glob_path|fixed}/**")))]
pub fn get_pem_entries(
    /// The glob, such as `/etc/pki/*.crt`.
    glob_path: String,
) -> Result<Map> {
    let mut entries = Map::new();
    for path in glob(&glob_path)? {
        let first = public_entries(&path)?.into_iter().next();
        entries.extend(first.map(|block| (path, block.text().into())));
    }
    Ok(entries)
}

/// Writes the first entry of a PEM text to a file, with its line breaks put right.
#[function(needs(TEXT, write("{path}")))]
pub fn write_pem(
    /// The text, or its file.
    text: Material,
    /// The file to write. A new one has mode 0600.
    path: String,
    /// With `False` and the type `CERTIFICATE`, keep the file's private key and DH parameters.
    #[arg(default = true)]
    overwrite: bool,
    /// Take the first entry of this type. It is a regular expression.
    pem_type: Option<String>,
) -> Result<String> {
    let mut content = Content::from_bytes(entry(&text, pem_type.as_deref())?.text().as_bytes())?;
    if !overwrite && pem_type.as_deref() == Some("CERTIFICATE") && file::exists(&path)? {
        content = Neighbours::of(&path, &["CERTIFICATE"])?.around(content)?;
    }
    output::write_pem(&path, &content)
}

/// Keeps the entries of a PEM text in a file, with their line breaks put right.
#[state(needs(FILE, TEXT))]
pub fn pem_managed(
    /// The file.
    name: String,
    /// The text, or the file that has it.
    text: Material,
    #[arg(flatten)] file: FileArgs,
) -> Result<Outcome> {
    entry(&text, None)?;
    let whole: String = pem::blocks(&text.bytes()?)
        .iter()
        .map(Block::text)
        .collect();
    let begun = String::from_utf8_lossy(&text.bytes()?)
        .matches("-----BEGIN ")
        .count();
    if whole.matches("-----BEGIN ").count() < begun {
        bail!(
            "PEM text not valid: {} has an entry that is damaged",
            text.place()
        );
    }
    Destination::observe(name, file)?.hold(&Payload::text(&whole)?)
}

fn public_entries(path: &str) -> Result<Vec<Block>> {
    Ok(match Material::Path(path.into()).public_parts(None)? {
        Ok(PublicParts::Plain(bytes)) => pem::blocks(&bytes),
        _ => Vec::new(),
    })
}

/// The regular files that match, as by Python's `glob`.
pub fn glob(pattern: &str) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for path in file::glob(pattern)? {
        if file::look(&path, true)?.is_some_and(|found| found.kind == Kind::File) {
            files.push(path);
        }
    }
    Ok(files)
}
