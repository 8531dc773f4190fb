//! The policy that binds the next job: the one on disk, or the last good one while that is not valid.

use std::cell::{Ref, RefCell};

use saltern_config::Config;
use saltern_machine::LastGoodPolicy;

use crate::error::{Error, Result};

pub(super) struct FollowedPolicy(RefCell<LastGoodPolicy>);

impl FollowedPolicy {
    pub(super) fn open(config: &Config) -> Result<Self> {
        let last_good = LastGoodPolicy::open(config.conf_dir(), &config.cachedir());
        let last_good = last_good.map_err(Error::local)?;
        last_good.save();
        Ok(Self(last_good.into()))
    }

    /// Takes up any change to the files.
    pub(super) fn refresh(&self) {
        self.0.borrow_mut().refresh();
    }

    /// The policy for a job that starts now. Let go of it before waiting for anything.
    pub(super) fn current(&self) -> Ref<'_, LastGoodPolicy> {
        self.refresh();
        self.0.borrow()
    }
}
