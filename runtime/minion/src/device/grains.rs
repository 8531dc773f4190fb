//! A device's grains. The last that were had are stored, so that most jobs need not ask for them, and so that
//! a device which is down is still a target.

use saltern_formats::msgpack;
use saltern_value::{Value, dict};

use crate::bus;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::python::Kind;

const FORMAT: i32 = 1;
const FILE: &str = "device-grains";

impl Caller {
    /// A proxy's custom grains, the weakest first.
    pub(crate) fn device_grains(&self) -> Vec<Value> {
        if self.loading.has_grains() {
            return Vec::new();
        }
        let stored = self.stored_grains();
        let (job, contact) = (&self.job, &self.job.contact);
        let may_ask = job.device().is_ok() && !job.minion.is_preview && !contact.is_attendants;
        // A daemon renews them as it starts, and at each refresh.
        let are_current = || {
            !contact.wants_new_grains()
                && bus::connect(&job.config, bus::EVENTS).is_ok_and(|daemon| daemon.is_some())
        };
        if !may_ask || stored.is_some() && are_current() {
            return stored.unwrap_or_default();
        }
        self.new_grains().unwrap_or_else(|error| {
            tracing::error!("The device gave no grains: {error}");
            stored.unwrap_or_default()
        })
    }

    fn new_grains(&self) -> Result<Vec<Value>> {
        let own = self
            .as_author()
            .tell_device(dict! { "action" => "grains" })?;
        let libraries = [Kind::Grains, Kind::ProxyGrains].map(|kind| self.library_files(kind));
        let mut files = Vec::from_iter(libraries.into_iter().flatten());
        files.reverse();
        files.extend(self.python_files(Kind::Grains));
        let mut grains = self.grains_of(files);
        grains.push(own);
        let record =
            dict! { "format" => FORMAT, "of" => self.device_name(), "grains" => grains.clone() };
        let (file, bytes) = (self.job.cache.file(FILE), msgpack::encode(&record.into()));
        if let Err(error) = file.write(&bytes.map_err(Error::failed)?, 0o600) {
            tracing::warn!("{}", Error::file("write", &file.path(), error));
        }
        Ok(grains)
    }

    fn stored_grains(&self) -> Option<Vec<Value>> {
        let record = msgpack::decode(&self.job.cache.file(FILE).read().ok()??).ok()?;
        let is_its_own = |name: String| record.get("of") == Some(name.into());
        let fits = record.get("format")? == Value::from(FORMAT);
        (fits && self.device_name().is_none_or(is_its_own))
            .then_some(record.get("grains")?.items()?)
    }

    /// What tells its device from another.
    fn device_name(&self) -> Option<String> {
        let device = self.job.device().ok()?;
        let addresses = device.addresses().into_iter().map(|it| format!(" {it}"));
        Some(device.proxytype() + &String::from_iter(addresses))
    }
}
