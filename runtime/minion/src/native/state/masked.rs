//! Masking what an observer sees. It may show a result before the run has ended.

use saltern_secrets::{PrivateKeys, Secrets};
use saltern_states::{Observer, Progress};
use saltern_value::Dict;

/// An observer that passes on masked copies. The run keeps the real results, for its slots and requisites.
pub(super) struct Masked<'a> {
    secrets: &'a Secrets,
    observer: &'a dyn Observer,
    /// The tags that it has passed on.
    tags: Dict,
}

impl<'a> Masked<'a> {
    pub(super) fn new(secrets: &'a Secrets, observer: &'a dyn Observer) -> Self {
        Self {
            secrets,
            observer,
            tags: Dict::new(),
        }
    }
}

impl Observer for Masked<'_> {
    fn started(&self, progress: &Progress<'_>) {
        let (id, mut progress) = (self.secrets.mask(progress.id), *progress);
        progress.id = &id;
        self.observer.started(&progress);
    }

    fn finished(&self, progress: &Progress<'_>, tag: &str, result: &Dict) {
        let (id, mut progress) = (self.secrets.mask(progress.id), *progress);
        progress.id = &id;
        let tag = self.secrets.mask_key(tag, &self.tags);
        self.tags.insert(&tag, true);
        let result = self
            .secrets
            .mask_value(&result.clone().into(), PrivateKeys::Masked);
        self.observer
            .finished(&progress, &tag, &result.into_dict().unwrap_or_default());
    }

    fn should_stop(&self) -> bool {
        self.observer.should_stop()
    }
}
