//! `wit/power.wit`.

use saltern_machine::power;

use super::{Host, Result};
use crate::bindings::wit::power as wit;

impl wit::Host for Host {
    fn request(&mut self, action: String, time: Option<String>) -> Result<String> {
        Ok(power::request(&self.call, &action, time.as_deref())?)
    }
}
