//! `wit/fleet.wit`.

use std::time::Duration;

use saltern_formats::wire;

use super::{Fault, Host, Result};
use crate::bindings::wit::fleet::{self, Target};

impl fleet::Host for Host {
    fn mine_get(&mut self, minions: Target, name: String) -> Result<String> {
        Ok(wire::encode(&self.services.mine_get(&minions, &name)?))
    }

    fn mine_send(&mut self, name: String, value: String) -> Result<()> {
        Ok(self.services.mine_send(&name, self.decode(&value)?)?)
    }

    fn publish(
        &mut self,
        minions: Target,
        function: String,
        arguments: String,
        timeout_seconds: u32,
    ) -> Result<String> {
        let arguments = self.decode(&arguments)?.items();
        let arguments = arguments.ok_or_else(|| Fault::failed("the arguments are a list"))?;
        let timeout = Duration::from_secs(timeout_seconds.into()).min(self.budget.wait_left()?);
        let values = self
            .services
            .publish(&minions, &function, arguments, timeout)?;
        Ok(wire::encode(&values.into()))
    }

    fn send_event(&mut self, tag: String, data: String) -> Result<bool> {
        Ok(self.services.send_event(&tag, self.decode(&data)?)?)
    }
}
