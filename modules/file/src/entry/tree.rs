//! Copying a file, or a folder with all in it.

use saltern_sdk::file::{self, Attributes, Kind, Metadata, WriteOptions};
use saltern_sdk::replace::{self, Item};
use saltern_sdk::{Result, bail, path};

/// A copy of `source`, which is `found`, and of all below it. Links stay links.
pub struct TreeCopy<'a> {
    pub source: &'a str,
    pub found: &'a Metadata,
    /// Where the copy goes.
    pub path: &'a str,
    /// The mode and owner of the copy itself.
    pub top: &'a Attributes,
    /// Whether that mode was asked for. Any other is narrowed where a rule would refuse it.
    pub is_mode_asked: bool,
    /// The owner of what is below, if not its own. It keeps its mode.
    pub owner: Option<&'a Attributes>,
}

impl TreeCopy<'_> {
    /// Judges the whole copy, as if nothing were in its way.
    pub fn plan(&self) -> Result<()> {
        self.visit(|from, found, relative, attributes| {
            let plan = |item: Item<'_>| replace::plan_new(self.path, relative, &item, &attributes);
            match found.kind {
                Kind::File => plan(Item::File(&file::open(from)?)),
                Kind::Directory => plan(Item::Directory),
                Kind::Symlink => plan(Item::Symlink),
                _ => refuse_special(from),
            }
        })
    }

    /// Copies into or over what is there.
    pub fn make(&self) -> Result<()> {
        let mut folders = Vec::new();
        self.visit(|from, found, relative, attributes| {
            let to = path::normalize(&path::join(self.path, relative));
            match (found.kind, &found.target) {
                (_, Some(target)) => file::symlink(&to, target, &attributes.with_mode(None)),
                (Kind::File, _) => {
                    let options = WriteOptions {
                        attributes,
                        follow: false,
                        ..WriteOptions::default()
                    };
                    file::write(&to, &file::open(from)?, &options).map(drop)
                }
                (Kind::Directory, _) => {
                    if file::kind(&to, false)? != Some(Kind::Directory) {
                        // Private until it is filled, since its own mode may shut us out.
                        file::make_directory(&to, &attributes.with_mode(Some(0o700)))?;
                    }
                    folders.push((to, attributes));
                    Ok(())
                }
                _ => refuse_special(from),
            }
        })?;
        let mut folders = folders.iter().rev();
        folders.try_for_each(|(path, attributes)| file::set_attributes(path, attributes, false))
    }

    /// Gives each part's path, what it is, its relative path and what its copy gets, a folder first.
    fn visit(
        &self,
        mut each: impl FnMut(&str, &Metadata, &str, Attributes) -> Result<()>,
    ) -> Result<()> {
        let below = match self.found.kind {
            Kind::Directory => file::walk(self.source, None)?,
            _ => Vec::new(),
        };
        let top = match self.is_mode_asked {
            true => self.top.clone(),
            false => fitted(self.source, self.found, self.path, self.top)?,
        };
        each(self.source, self.found, "", top)?;
        for (from, _) in &below {
            let Some(found) = file::stat(from, false)? else {
                continue;
            };
            let attributes = self.owner.map_or_else(
                || Attributes::of(&found),
                |owner| owner.with_mode(Some(found.mode)),
            );
            let relative = path::below(from, self.source).unwrap_or_default();
            let to = path::join(self.path, relative);
            each(
                from,
                &found,
                relative,
                fitted(from, &found, &to, &attributes)?,
            )?;
        }
        Ok(())
    }
}

/// `attributes`, with a mode that the rules allow for a copy of `from` at `to`.
pub fn fitted(
    from: &str,
    found: &Metadata,
    to: &str,
    attributes: &Attributes,
) -> Result<Attributes> {
    let Some(mode) = attributes.mode.filter(|_| found.kind == Kind::File) else {
        return Ok(attributes.clone());
    };
    Ok(attributes.with_mode(Some(file::fit_mode(to, &file::open(from)?, mode)?)))
}

fn refuse_special(path: &str) -> Result<()> {
    bail!("{path} is not a file, a folder or a link: copying it is not supported")
}
