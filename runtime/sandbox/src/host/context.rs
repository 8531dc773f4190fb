//! `wit/context.wit`.

use saltern_formats::wire;

use super::{Host, Result};
use crate::Data;
use crate::bindings::wit::context;

impl Host {
    fn look_up(&self, data: Data, key: &str) -> Result<Option<String>> {
        Ok(self.services.look_up(data, key)?.as_ref().map(wire::encode))
    }
}

impl context::Host for Host {
    fn current(&mut self) -> wasmtime::Result<context::Call> {
        Ok(self.services.circumstances())
    }

    fn grain(&mut self, key: String) -> Result<Option<String>> {
        self.look_up(Data::Grains, &key)
    }

    fn pillar(&mut self, key: String) -> Result<Option<String>> {
        self.look_up(Data::Pillar, &key)
    }

    fn option(&mut self, key: String) -> Result<Option<String>> {
        self.look_up(Data::Options, &key)
    }
}
