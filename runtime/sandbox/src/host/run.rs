//! `wit/run.wit`.

use saltern_formats::wire;
use saltern_machine::Turn;

use super::{Host, Result};
use crate::bindings::wit::run;

impl run::Host for Host {
    fn get(&mut self, key: String) -> wasmtime::Result<Option<String>> {
        Ok(self.services.recall(&key))
    }

    fn set(&mut self, key: String, value: String) -> Result<()> {
        Ok(self.services.remember(&key, value)?)
    }

    fn accumulators(&mut self, file: String) -> wasmtime::Result<String> {
        Ok(wire::encode(&self.services.accumulators(&file).into()))
    }

    fn accumulate(&mut self, file: String, name: String, item: String) -> Result<()> {
        Ok(self
            .services
            .accumulate(&file, &name, self.decode(&item)?)?)
    }

    fn requisites(&mut self) -> wasmtime::Result<Vec<run::Requisite>> {
        Ok(self.services.requisites())
    }

    fn take_turn(&mut self, name: String) -> Result<()> {
        self.hold(Turn::named(&self.call, &name)?);
        Ok(())
    }

    fn end_turns(&mut self) -> wasmtime::Result<()> {
        self.turns.clear();
        Ok(())
    }

    fn set_exit_code(&mut self, code: i32) -> wasmtime::Result<()> {
        self.services.set_exit_code(code);
        Ok(())
    }
}
