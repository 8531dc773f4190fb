//! `wit/kmod.wit`.

use saltern_machine::kmod::{self, Installed, Loaded};

use super::{Host, Result, each};
use crate::bindings::wit::kmod as wit;

impl wit::Host for Host {
    fn list_loaded(&mut self) -> Result<Vec<wit::Loaded>> {
        Ok(each(kmod::list_loaded(&self.call)?))
    }

    fn list_installed(&mut self) -> wasmtime::Result<Vec<wit::Installed>> {
        Ok(each(kmod::list_installed()))
    }

    fn load(&mut self, name: String, parameters: Vec<String>) -> Result<()> {
        Ok(kmod::load(&self.call, &name, &parameters)?)
    }

    fn unload(&mut self, name: String) -> Result<()> {
        Ok(kmod::unload(&self.call, &name)?)
    }
}

same_fields!(Loaded => wit::Loaded: name, size, uses, users);
same_fields!(Installed => wit::Installed: name, built_in);
