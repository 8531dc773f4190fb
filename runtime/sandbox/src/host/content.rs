//! `wit/content.wit`.

use saltern_machine::{Algorithm, Builder, Content};
use wasmtime::component::{Resource, ResourceTableError};

use super::{Fault, Host, Result};
use crate::bindings::wit::content;

impl Host {
    /// Gives the guest a handle, and charges it the memory behind that.
    pub(super) fn hand_over(&mut self, content: Content) -> Result<Resource<Content>> {
        self.reserve(content.resident())?;
        Ok(self.table.push(content)?)
    }

    /// Changes a builder, and charges the guest for what it then holds in memory.
    fn build(
        &mut self,
        handle: &Resource<Builder>,
        add: impl FnOnce(&mut Builder, &saltern_machine::Call) -> saltern_machine::Result<()>,
    ) -> Result<()> {
        let builder = self.table.get_mut(handle)?;
        let before = builder.resident();
        let added = add(builder, &self.call);
        let after = builder.resident();
        self.release(before);
        self.reserve(after)?;
        Ok(added?)
    }

    fn take_builder(
        &mut self,
        handle: Resource<Builder>,
    ) -> std::result::Result<Builder, ResourceTableError> {
        let builder = self.table.delete(handle)?;
        self.release(builder.resident());
        Ok(builder)
    }
}

same_variants!(content::Algorithm => Algorithm: Md5, Sha1, Sha224, Sha256, Sha384, Sha512);

impl content::Host for Host {
    fn diff(
        &mut self,
        old: Resource<Content>,
        new: Resource<Content>,
        old_label: String,
        new_label: String,
    ) -> Result<String> {
        let (old, new) = (self.table.get(&old)?, self.table.get(&new)?);
        Ok(old.diff(&self.call, new, [&old_label, &new_label])?)
    }
}

impl content::HostContent for Host {
    fn from_bytes(&mut self, bytes: Vec<u8>) -> Result<Resource<Content>> {
        self.hand_over(Content::from_module(bytes))
    }

    fn size(&mut self, content: Resource<Content>) -> wasmtime::Result<u64> {
        Ok(self.table.get(&content)?.size())
    }

    fn read(&mut self, content: Resource<Content>, offset: u64, length: u64) -> Result<Vec<u8>> {
        let content = self.table.get(&content)?.clone();
        // What the guest could not hold is not read at all.
        let length = length.min(content.size().saturating_sub(offset));
        self.budget.afford(length)?;
        Ok(content.read(&self.call, offset, length)?)
    }

    fn hash(
        &mut self,
        content: Resource<Content>,
        algorithm: content::Algorithm,
    ) -> Result<String> {
        Ok(self
            .table
            .get(&content)?
            .hash(&self.call, algorithm.into())?)
    }

    fn equals(&mut self, content: Resource<Content>, other: Resource<Content>) -> Result<bool> {
        Ok(self
            .table
            .get(&content)?
            .is_same(&self.call, self.table.get(&other)?)?)
    }

    fn is_text(&mut self, content: Resource<Content>) -> Result<bool> {
        Ok(self.table.get(&content)?.is_text()?)
    }

    fn drop(&mut self, content: Resource<Content>) -> wasmtime::Result<()> {
        let content = self.table.delete(content)?;
        self.release(content.resident());
        Ok(())
    }
}

impl content::HostBuilder for Host {
    fn new(&mut self) -> wasmtime::Result<Resource<Builder>> {
        Ok(self.table.push(Builder::default())?)
    }

    fn write(&mut self, builder: Resource<Builder>, bytes: Vec<u8>) -> Result<()> {
        self.build(&builder, |builder, call| builder.write(call, &bytes))
    }

    fn write_if_room(
        &mut self,
        builder: Resource<Builder>,
        bytes: Vec<u8>,
    ) -> wasmtime::Result<bool> {
        let mut is_written = false;
        let charged = self.build(&builder, |builder, call| {
            is_written = builder.write_if_room(call, &bytes);
            Ok(())
        });
        match charged {
            Err(Fault::Trap(trap)) => Err(trap),
            charged => Ok(is_written && charged.is_ok()),
        }
    }

    fn append(&mut self, builder: Resource<Builder>, content: Resource<Content>) -> Result<()> {
        let content = self.table.get(&content)?.clone();
        self.build(&builder, |builder, call| builder.append(call, &content))
    }

    fn finish(&mut self, builder: Resource<Builder>) -> Result<Resource<Content>> {
        let content = self.take_builder(builder)?.finish()?;
        self.hand_over(content)
    }

    fn drop(&mut self, builder: Resource<Builder>) -> wasmtime::Result<()> {
        Ok(self.take_builder(builder).map(drop)?)
    }
}
