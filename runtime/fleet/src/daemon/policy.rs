//! The policy that binds the next job: the one on disk, or the last good one while that is not valid.

use std::cell::{Ref, RefCell};

use saltern_config::Config;
use saltern_machine::LastGoodPolicy;

use crate::error::{Error, Result};

pub(super) struct FollowedPolicy {
    last_good: RefCell<LastGoodPolicy>,
    /// What is wrong with the files, which is logged once.
    fault: RefCell<Option<String>>,
}

impl FollowedPolicy {
    pub(super) fn open(config: &Config) -> Result<Self> {
        let last_good = LastGoodPolicy::open(config.conf_dir(), &config.cachedir());
        let mut last_good = last_good.map_err(Error::local)?;
        last_good.save();
        // Opening it has logged this.
        let fault = last_good.reload().err().map(|error| error.to_string());
        Ok(Self {
            last_good: last_good.into(),
            fault: fault.into(),
        })
    }

    /// Takes up any change to the files.
    pub(super) fn refresh(&self) {
        let reloaded = self.last_good.borrow_mut().reload();
        let fault = reloaded.err().map(|error| error.to_string());
        if self.fault.replace(fault.clone()) != fault {
            match fault {
                Some(fault) => tracing::error!("Keeping the last good policy. {fault}"),
                None => tracing::warn!("The policy is valid again, and in force"),
            }
        }
    }

    /// The policy for a job that starts now. Let go of it before waiting for anything.
    pub(super) fn current(&self) -> Ref<'_, LastGoodPolicy> {
        self.refresh();
        self.last_good.borrow()
    }
}
