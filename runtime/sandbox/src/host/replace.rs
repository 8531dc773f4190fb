//! `wit/replace.wit`.

use saltern_machine::file::path_from_text as path;
use saltern_machine::file::replace::{self, Item, Replacement};

use super::{Fault, Host, Result};
use crate::bindings::wit::file::Attributes;
use crate::bindings::wit::replace as wit;

impl wit::Host for Host {
    fn begin(&mut self) -> Result<()> {
        if self.replacement.is_some() {
            return Err(Fault::failed("A call has one replacement at a time"));
        }
        self.replacement = Some(Replacement::begin(&self.call));
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.end_replacement()?.commit()?)
    }

    fn take_back(&mut self) -> Result<()> {
        Ok(self.end_replacement()?.take_back()?)
    }

    fn make_room(&mut self, at: String) -> Result<bool> {
        Ok(replace::make_room(&self.call, &path(&at))?)
    }

    fn hand_over(&mut self, at: String) -> Result<()> {
        Ok(replace::hand_over(&self.call, &path(&at))?)
    }

    fn is_unfinished(&mut self, at: String) -> Result<bool> {
        Ok(replace::is_unfinished(&self.call, &path(&at))?)
    }

    fn plan_remove(&mut self, at: String) -> Result<()> {
        Ok(replace::plan_remove(&self.call, &path(&at))?)
    }

    fn plan_rename(&mut self, from: String, to: String) -> Result<bool> {
        Ok(replace::plan_rename(&self.call, &path(&from), &path(&to))?)
    }

    fn plan_new(
        &mut self,
        root: String,
        relative: String,
        item: wit::Item,
        attributes: Attributes,
    ) -> Result<()> {
        let item = match item {
            wit::Item::Directory => Item::Directory,
            wit::Item::Symlink => Item::Symlink,
            wit::Item::File(content) => Item::File(self.table.get(&content)?),
        };
        Ok(replace::plan_new(
            &self.call,
            &path(&root),
            &path(&relative),
            item,
            &attributes.into(),
        )?)
    }
}

impl Host {
    fn end_replacement(&mut self) -> Result<Replacement> {
        (self.replacement.take()).ok_or_else(|| Fault::failed("No replacement has begun"))
    }
}
