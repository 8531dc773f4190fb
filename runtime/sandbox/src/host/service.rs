//! `wit/service.wit`.

use saltern_machine::service::{self, Action, Boot, Manager};
use saltern_pattern::Regex;

use super::{Fault, Host, Result};
use crate::bindings::wit::service as wit;

impl wit::Host for Host {
    fn current_manager(&mut self) -> wasmtime::Result<wit::Manager> {
        Ok(service::manager(&self.call).into())
    }

    fn inspect(&mut self, name: String) -> Result<wit::Status> {
        let status = service::inspect(&self.call, &name)?;
        Ok(wit::Status {
            available: status.available,
            running: status.running,
            boot: status.boot.into(),
            masked: status.masked,
            runtime_masked: status.runtime_masked,
        })
    }

    fn has_process(&mut self, name: String, pattern: String) -> Result<bool> {
        let regex = Regex::new(&pattern).map_err(Fault::failed)?;
        Ok(service::has_process(&self.call, &name, |line| {
            matches!(regex.search(line), Ok(Some(_)))
        })?)
    }

    fn properties(&mut self, name: String) -> Result<Vec<(String, String)>> {
        Ok(service::properties(&self.call, &name)?)
    }

    fn list(&mut self) -> Result<Vec<wit::Entry>> {
        let services = service::list(&self.call)?.into_iter();
        Ok(services
            .map(|(name, boot)| wit::Entry {
                name,
                boot: boot.into(),
            })
            .collect())
    }

    fn list_running(&mut self) -> Result<Vec<String>> {
        Ok(service::list_running(&self.call)?)
    }

    fn control(&mut self, name: String, action: wit::Action, wait: bool) -> Result<()> {
        Ok(service::control(&self.call, &name, action.into(), wait)?)
    }

    fn reload_units(&mut self) -> Result<()> {
        Ok(service::reload_units(&self.call)?)
    }
}

same_variants!(Manager => wit::Manager: Systemd, OfflineSystemd, Sysv);
same_variants!(Boot => wit::Boot: Enabled, Disabled, Static);
same_variants!(
    wit::Action => Action: Start, Stop, Restart, Reload, ForceReload, Enable, Disable, Mask, Unmask,
    RuntimeMask, RuntimeUnmask
);
