//! The minion that is checked, and what its jobs tell of secrets.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use saltern_minion::{Error, Inventory, Master, Minion, Request, Return, Secrets};

use super::{Finding, Kind};

/// A check takes several jobs. They share their secrets, as the steps of one real run do.
pub struct Subject {
    pub minion: Minion,
    /// Where the tree is, if it is not on this machine.
    pub master: Option<Arc<dyn Master>>,
    /// What it has to offer.
    pub inventory: Inventory,
    secrets: Arc<Secrets>,
    closed_paths: RefCell<BTreeSet<PathBuf>>,
    idle_secrets: RefCell<Vec<Finding>>,
}

impl Subject {
    pub fn new(minion: Minion, master: Option<Arc<dyn Master>>) -> Result<Self, Error> {
        let secrets = Secrets::for_job();
        let mut request = Request::default();
        (request.secrets, request.master) = (Some(secrets.clone()), master.clone());
        Ok(Self {
            inventory: minion.inventory(&request)?,
            minion,
            master,
            secrets,
            closed_paths: RefCell::default(),
            idle_secrets: RefCell::default(),
        })
    }

    /// Runs a job.
    pub fn call(&self, mut request: Request) -> Result<Return, Error> {
        request.secrets = Some(self.secrets.clone());
        request.master.clone_from(&self.master);
        let returned = self.minion.call(request)?;
        (self.closed_paths.borrow_mut()).extend(returned.closed_paths.iter().cloned());
        let mut findings = self.idle_secrets.borrow_mut();
        for key in &returned.idle_secrets {
            let finding = Finding {
                kind: Kind::Warning,
                place: key.line.to_string(),
                state: None,
                problem: key.idleness(),
                remedy: "Correct the item, or remove it.",
            };
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        Ok(returned)
    }

    /// The files that the jobs would narrow, deny or warn of, and that `public` would let be.
    pub fn closed_paths(&self) -> Vec<PathBuf> {
        self.closed_paths.borrow().iter().cloned().collect()
    }

    /// A finding for each item of the policy's `secrets` that protects nothing.
    pub fn take_idle_secrets(&self) -> Vec<Finding> {
        self.idle_secrets.take()
    }

    /// Hides the secrets in a text of the report.
    pub fn mask(&self, text: &mut String) {
        *text = self.secrets.mask(text).into_owned();
    }
}
