//! `wit/library.wit`.

use super::{Host, Result};
use crate::bindings::wit::library;

impl library::Host for Host {
    fn entries(&mut self, folder: String) -> wasmtime::Result<Option<Vec<library::Entry>>> {
        Ok(self.services.libraries().entries(&folder))
    }

    fn read(&mut self, file: String) -> Result<Vec<u8>> {
        Ok(self.services.libraries().read(&file)?)
    }

    fn bytecode(&mut self, file: String) -> Result<Vec<u8>> {
        Ok(self.services.libraries().bytecode(&file)?)
    }

    fn candidates(&mut self, kind: String, function: String) -> wasmtime::Result<Vec<String>> {
        Ok(self.services.libraries().candidates(&kind, &function))
    }
}
