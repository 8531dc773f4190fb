//! The secrets of every job that runs in this process, for its log.
//!
//! Any code may log, and most of it knows no job. So the log is masked where it is written.

use std::borrow::Cow;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::mask::replaced;
use crate::{MASK, PrivateKeys, Secrets};

static LIVE: Mutex<Vec<Weak<Secrets>>> = Mutex::new(Vec::new());

impl Secrets {
    /// An empty set, which [`mask_log`] heeds for as long as it lasts.
    pub fn for_job() -> Arc<Self> {
        let secrets = Arc::new(Self::default());
        let mut live = LIVE.lock();
        live.retain(|job| job.strong_count() > 0);
        live.push(Arc::downgrade(&secrets));
        secrets
    }
}

/// `message` without private keys, the credentials in URLs, and the secrets of the jobs that are running.
pub fn mask_log(message: &str) -> Cow<'_, str> {
    let jobs: Vec<_> = LIVE.lock().iter().filter_map(Weak::upgrade).collect();
    let mut spans = Secrets::default().to_hide(message.as_bytes(), PrivateKeys::Masked);
    spans.extend(
        jobs.iter()
            .flat_map(|job| job.0.read().find(message.as_bytes())),
    );
    replaced(message, spans, MASK)
}
