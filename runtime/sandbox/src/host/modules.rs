//! `wit/modules.wit`.

use saltern_formats::wire;

use super::{Fault, Host, Result};
use crate::bindings::wit::{modules, types};

impl modules::Host for Host {
    fn execute(&mut self, function: String, positional: String, named: String) -> Result<String> {
        let positional = self.decode(&positional)?.items();
        let positional =
            positional.ok_or_else(|| Fault::failed("positional arguments are a list"))?;
        Ok(wire::encode(&self.services.execute(
            &function,
            positional,
            self.decode_map(&named)?,
        )?))
    }

    fn apply(&mut self, function: String, named: String) -> Result<types::Outcome> {
        Ok(self
            .services
            .apply(&function, self.decode_map(&named)?)?
            .into())
    }
}
