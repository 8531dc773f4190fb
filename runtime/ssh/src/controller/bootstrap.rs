//! The controller's side of `bootstrap.sh`: starting Saltern on a target, and sending it if need be.

use std::io::Read;

use flate2::read::MultiGzDecoder;

use super::binary::{Binary, System};
use super::connection::{Connection, Event};
use super::parcel::Parcel;
use super::shared::Shared;
use super::shell::{self, unexpected, word};
use super::{Controller, random};
use crate::failure::quote;
use crate::wire::VERSION;
use crate::{Failure, Host};

const SCRIPT: &str = include_str!("bootstrap.sh");

/// More than any binary lacks.
const MOST_LIBRARIES: usize = 8;

/// How much of a file is sent at a time.
const PART: usize = 256 << 10;

/// Gives a connection on which Saltern awaits its order.
pub(super) fn start<'a>(
    controller: &'a Controller,
    shared: &Shared,
    host: &'a Host,
) -> Result<Connection<'a>, Failure> {
    let nonce = hex::encode(random::<8>()?);
    let digests = Vec::from_iter(shared.binaries.iter().map(|it| it.parcel.digest()));
    let umask = host.cmd_umask.map(|mask| format!("umask {mask:03o}\n"));
    let script = format!(
        "digests={} thin_dir={} nonce={nonce}\n{}{SCRIPT}",
        word(&digests.join(" ")),
        word(host.thin_dir.as_deref().unwrap_or_default()),
        umask.unwrap_or_default(),
    );
    let connection = shell::start(controller, host, true, &script)?;
    let mut bootstrap = Bootstrap { connection, nonce };
    let mut said = bootstrap.hear()?;
    if said.starts_with("ended ") {
        let noise = quote(&bootstrap.connection.take_noise());
        tracing::info!("{}: Its copy of Saltern does not start: {noise}", host.id);
        said = bootstrap.hear()?;
    }
    if let Some(facts) = said.strip_prefix("lacking ") {
        let system = System::parse(facts).ok_or_else(|| bootstrap.fault(Failure::Shell))?;
        let binary = bootstrap.choose(&shared.binaries, &system)?;
        tracing::info!("{}: Sending {}", host.id, binary.path.display());
        said = bootstrap.install(binary)?;
    }
    match said.split_once(' ') {
        Some(("hello", version)) if version == VERSION.to_string() => Ok(bootstrap.connection),
        Some(("hello", version)) => Err(Failure::Platform(format!(
            "the binary for it speaks version {} of the wire, and this one {VERSION}. Take both from one release",
            quote(version)
        ))),
        _ if said == "homeless" => Err(bootstrap.fault(Failure::Folder)),
        _ => Err(bootstrap.fault(Failure::Crashed)),
    }
}

struct Bootstrap<'a> {
    connection: Connection<'a>,
    nonce: String,
}

impl Bootstrap<'_> {
    fn hear(&mut self) -> Result<String, Failure> {
        match self.connection.next()? {
            Event::Said(said) => Ok(said),
            event => Err(unexpected(&mut self.connection, event, Failure::Shell)),
        }
    }

    fn command(&mut self, command: &str) -> Result<(), Failure> {
        let line = format!("{} {command}\n", self.nonce);
        self.connection.send(line.as_bytes())
    }

    fn fault(&mut self, blame: fn(String) -> Failure) -> Failure {
        fault(&self.connection.take_noise(), blame)
    }

    /// Whether the target has this file or program.
    fn has(&mut self, name: &str) -> Result<bool, Failure> {
        self.command(&format!("find {name}"))?;
        Ok(self.hear()? == "status 0")
    }

    /// The first of the `binaries` that can run on the target.
    fn choose<'b>(
        &mut self,
        binaries: &'b [Binary],
        system: &System,
    ) -> Result<&'b Binary, Failure> {
        let mut obstacles = Vec::new();
        for binary in binaries {
            let needs = binary.needs()?;
            let obstacle = match (needs.obstacle(system), &needs.loader) {
                (Some(obstacle), _) => obstacle,
                (None, Some(loader)) if !self.has(loader)? => format!("needs glibc's {loader}"),
                (None, _) => return Ok(binary),
            };
            obstacles.push(format!("{} {obstacle}", binary.path.display()));
        }
        Err(Failure::Platform(format!(
            "it is {system}, and {}. List a binary for it under {} in the master's config",
            obstacles.join(", and "),
            Binary::OPTION,
        )))
    }

    /// Sends `binary` and the libraries that the target lacks for it. Gives what is said as it starts.
    fn install(&mut self, binary: &Binary) -> Result<String, Failure> {
        let has_gzip = self.has("gzip")?;
        self.send("saltern", &binary.parcel, has_gzip)?;
        for _ in 0..MOST_LIBRARIES {
            self.command(&format!("install {}", binary.parcel.digest()))?;
            let said = self.hear()?;
            let Some(status) = said.strip_prefix("status ") else {
                return Ok(said);
            };
            let noise = self.connection.take_noise();
            let Some(name) = missing_library(&noise) else {
                return Err(match status {
                    "126" if noise.contains("denied") => fault(&noise, |said| {
                        Failure::Folder(format!("its disk may be mounted noexec ({said})"))
                    }),
                    _ if noise.contains("not found") => fault(&noise, Failure::Platform),
                    _ => fault(&noise, Failure::Crashed),
                });
            };
            self.send(&format!("lib/{name}"), &binary.library(name)?, has_gzip)?;
        }
        Err(Failure::Protocol("it lacks too many libraries".into()))
    }

    fn send(&mut self, name: &str, parcel: &Parcel, has_gzip: bool) -> Result<(), Failure> {
        let (verb, (mut bytes, size)): (_, (Box<dyn Read>, _)) = match parcel.packed()? {
            packed if has_gzip => ("unpack", (Box::new(packed.reader()), packed.size)),
            packed => (
                "copy",
                (Box::new(MultiGzDecoder::new(packed.reader())), parcel.size),
            ),
        };
        self.command(&format!("{verb} {name} {size}"))?;
        let mut part = vec![0; PART];
        loop {
            match (bytes.read(&mut part))
                .map_err(|error| Failure::cannot("read the cache", error))?
            {
                0 => break,
                count => self.connection.send(&part[..count])?,
            }
        }
        match &*self.hear()? {
            "status 0" => Ok(()),
            _ => Err(self.fault(Failure::Shell)),
        }
    }
}

/// The failure that the shell has printed `noise` about. It is `blame`'s, unless the disk is full.
fn fault(noise: &str, blame: fn(String) -> Failure) -> Failure {
    let is_full = |line: &&str| line.contains("No space left") || line.contains("uota exceeded");
    match noise.lines().find(is_full) {
        Some(line) => Failure::DiskFull(quote(line)),
        None => blame(quote(noise)),
    }
}

/// The library that glibc's loader says it cannot find, if that is a plain name.
fn missing_library(noise: &str) -> Option<&str> {
    let (before, _) = noise.split_once(": cannot open shared object file")?;
    let (_, name) = before.rsplit_once(' ')?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._+-".contains(c);
    (name.starts_with("lib") && name.len() < 64 && name.chars().all(is_plain)).then_some(name)
}
