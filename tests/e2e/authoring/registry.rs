//! Debian's `docker-registry`, on loopback.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Result, write};

/// Runs until it is dropped.
pub struct Registry {
    pub address: SocketAddr,
    pub folder: TempDir,
    process: Child,
}

impl Registry {
    /// `auth` is that section of its config, or null.
    pub fn start(auth: Value) -> Result<Self> {
        let folder = TempDir::new()?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder.path()}},
            "http": {"addr": address.to_string()},
        });
        if !auth.is_null() {
            config["auth"] = auth;
        }
        let path = folder.path().join("config.yml");
        write(&path, config.to_string())?;
        let mut command = Command::new("docker-registry");
        command
            .arg("serve")
            .arg(path)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut registry = Self {
            address,
            folder,
            process: command.spawn()?,
        };
        while TcpStream::connect(address).is_err() {
            ensure!(registry.process.try_wait()?.is_none(), "{command:?} ended");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(registry)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
