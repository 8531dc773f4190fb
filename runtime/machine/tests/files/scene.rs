//! A temporary folder, a policy, and calls that act there.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_machine::file::{self, Attributes, WriteOptions};
use saltern_machine::{Call, Content, Error, Machine, Result, Settings};
use saltern_policy::{Manifest, Module, NoLookups, Origin, Policy, Reason};
use saltern_value::{Dict, dict};

/// Shaped like a private key. Its body is filler.
pub const KEY: &str = "-----BEGIN PRIVATE KEY-----\nZmlsbGVyZmlsbGVyZmlsbGVyZmlsbGVyZmlsbGVyZmlsbGVy\n-----END PRIVATE KEY-----\n";

pub const NOBODY: u32 = 65534;

pub struct Scene {
    folder: tempfile::TempDir,
    pub machine: Arc<Machine>,
}

impl Scene {
    /// In `policy`, `@` stands for the folder that the calls act in.
    pub fn new(policy: &str, tenant: Option<&str>) -> Self {
        // The journal keeps no file that lies on a tmpfs, as `/tmp` may be.
        let folder = tempfile::tempdir_in("/var/tmp").unwrap();
        let root = folder.path().join("root");
        fs::create_dir(&root).unwrap();
        let text = policy.replace('@', root.to_str().unwrap());
        let policy = Policy::parse([(Path::new("test.yaml"), text.as_bytes())]).unwrap();
        let mut settings = Settings::new("1", Arc::new(policy), &folder.path().join("cache"));
        settings.tenant = tenant.map(str::to_owned);
        settings.protected.push(root.join("conf/policy.d"));
        settings.private_dirs.push(root.join("conf"));
        Self {
            machine: Machine::new(settings, Arc::default()).unwrap(),
            folder,
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join("root").join(name)
    }

    /// Makes a file behind the machine's back.
    pub fn put(&self, name: &str, text: &str, mode: u32) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn mode(&self, name: &str) -> u32 {
        fs::metadata(self.path(name)).unwrap().mode() & 0o7777
    }

    pub fn author(&self) -> Call {
        self.machine.author().with_umask(Some(0o022))
    }

    /// The author's call of another job on the same machine.
    pub fn later(&self, jid: &str) -> Call {
        let mut settings = self.machine.settings().clone();
        settings.jid = jid.to_owned();
        Machine::new(settings, Arc::default()).unwrap().author()
    }

    /// A call for `name`, of a function that has each of `capabilities` on `template`.
    pub fn call(&self, capabilities: &[&str], template: &str, name: &str) -> Call {
        narrow(
            &self.author(),
            capabilities,
            template,
            &dict! { "name" => self.path(name).to_str().unwrap() },
        )
    }

    pub fn write(&self, call: &Call, name: &str, text: &str, mode: Option<u32>) -> Result<u32> {
        let options = WriteOptions {
            attributes: self::mode(mode),
            follow: true,
            ..Default::default()
        };
        file::write(call, &self.path(name), &Content::from_bytes(text), &options)
    }

    /// All that undo promises of each path.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, String> {
        let (mut all, mut pending) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(path) = pending.pop() {
            let found = fs::symlink_metadata(&path).unwrap();
            let inside = if found.is_dir() {
                pending.extend(
                    fs::read_dir(&path)
                        .unwrap()
                        .map(|entry| entry.unwrap().path()),
                );
                String::new()
            } else if found.is_file() {
                format!(
                    "{:?} {:?}",
                    fs::read(&path).unwrap(),
                    found.modified().unwrap()
                )
            } else {
                format!("{:?}", fs::read_link(&path).ok())
            };
            all.insert(
                path,
                format!(
                    "{:o} {}:{} {inside}",
                    found.mode(),
                    found.uid(),
                    found.gid()
                ),
            );
        }
        all
    }

    /// Checks that `attempt` is denied for `reason`, and changes nothing.
    #[track_caller]
    pub fn denies<T: Debug>(&self, reason: Reason, attempt: impl FnOnce() -> Result<T>) {
        let before = self.snapshot();
        match attempt() {
            Err(Error::Denied(denial)) => assert_eq!(denial.reason, reason, "{denial}"),
            other => panic!("expected a denial, got {other:?}"),
        }
        assert_eq!(self.snapshot(), before);
    }
}

pub fn narrow(caller: &Call, capabilities: &[&str], template: &str, values: &Dict) -> Call {
    let needs: Vec<_> = capabilities
        .iter()
        .map(|can| serde_json::json!({"can": can, "on": [template]}))
        .collect();
    let function = serde_json::json!({"name": "demo.run", "kind": "state", "params": [{"name": "name"}], "needs": needs});
    let manifest =
        serde_json::json!({"format": 1, "name": "demo", "version": "1", "functions": [function]});
    let manifest = Manifest::parse(manifest.to_string().as_bytes()).unwrap();
    let module = Module {
        name: "demo".into(),
        digest: "sha256:0".into(),
        origin: Origin::BuiltIn,
    };
    caller.narrow(Arc::new(module), &manifest.functions[0], values, &NoLookups)
}

pub fn mode(mode: Option<u32>) -> Attributes {
    Attributes {
        mode,
        ..Default::default()
    }
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Whether a test that needs root must be skipped, which CI never allows.
pub fn lacks_root() -> bool {
    if !is_root() {
        let is_ci = std::env::var_os("CI").is_some_and(|ci| ci == "true");
        assert!(!is_ci, "needs root, and CI skips nothing");
        // Not `eprintln!`, whose output the harness hides for a test that passes.
        let test = std::thread::current();
        let line = format!("skipped {}: needs root\n", test.name().unwrap_or("a test"));
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    !is_root()
}
