//! Whether a publication is the master's own, and new.

use std::collections::BTreeSet;
use std::io::{self, Write};

use saltern_store::OwnFile;
use saltern_value::Value;

use crate::crypto::{self, SealKey};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::sign_in::Session;
use crate::transport::unpack;

/// How far out of order a master's workers may publish.
const WINDOW: usize = 64;

/// The job in a publication, or `None` if it is sealed with another key than the session's.
///
/// Every minion has that key, so only the signature shows that the master wrote it.
pub(crate) fn open(
    message: &Value,
    session: &Session,
    must_be_signed: bool,
) -> Result<Option<Value>> {
    // Over TCP it is packed twice.
    let message = message
        .as_bytes()
        .map_or_else(|| Ok(message.clone()), unpack)?;
    let load = message.value("load");
    let sealed = load.as_bytes().filter(|_| message.value("enc") == "aes");
    let sealed = sealed.ok_or_else(|| Error::invalid("it is not sealed"))?;
    match message.value("sig").as_bytes() {
        Some(signature) => {
            let name = (message.get("sig_algo")).map_or("PKCS1v15-SHA1".into(), |it| it.to_str());
            let verifies =
                |digest| crypto::verifies(&session.master.key, digest, sealed, signature);
            if !crypto::digest_of("PKCS1v15", &name).is_some_and(verifies) {
                return Err(Error::invalid("its signature is not the master's"));
            }
        }
        None if must_be_signed => {
            return Err(Error::invalid(
                "it is not signed. Set `sign_pub_messages: true` on the master",
            ));
        }
        None => {}
    }
    session.shared.open(sealed)
}

/// The serial numbers that were seen under the master's present key.
///
/// The highest is also kept in a file, as `1 KEY-DIGEST SERIAL`, so that a restart of the daemon
/// does not let old jobs in again.
pub(crate) struct Serials {
    file: OwnFile,
    key: String,
    /// Everything up to here counts as seen.
    floor: i128,
    above: BTreeSet<i128>,
}

impl Serials {
    pub(crate) fn load(file: OwnFile) -> Self {
        let text = file.open().and_then(io::read_to_string).unwrap_or_default();
        let (key, floor) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["1", key, floor] => (key.into(), floor.parse().unwrap_or(0)),
            _ => (String::new(), 0),
        };
        Self {
            file,
            key,
            floor,
            above: BTreeSet::new(),
        }
    }

    /// Refuses a job whose number has been seen. Clustered masters give no numbers.
    pub(crate) fn admit(&mut self, key: &SealKey, job: &Value) -> Result<()> {
        let Some(serial) = job.value("serial").as_int() else {
            return Ok(());
        };
        let key = key.digest();
        if key != self.key {
            (self.key, self.floor, self.above) = (key, 0, BTreeSet::new());
        }
        if serial <= self.floor || !self.above.insert(serial) {
            return Err(Error::Invalid(format!("it replays number {serial}")));
        }
        if self.above.len() > WINDOW {
            self.floor = self.above.pop_first().unwrap_or(self.floor);
        }
        Ok(())
    }

    /// Call this before a job is run. It does not wait for the disk: that would delay every job.
    pub(crate) fn save(&self) {
        let highest = self.above.last().unwrap_or(&self.floor);
        let write = || {
            let mut draft = self.file.draft()?;
            draft
                .file
                .write_all(format!("1 {} {highest}\n", self.key).as_bytes())?;
            draft.publish()
        };
        if let Err(error) = write() {
            tracing::warn!("{}", Error::file("write", &self.file.path(), error));
        }
    }
}

#[cfg(test)]
mod tests {
    use openssl::hash::MessageDigest;
    use openssl::pkey::{PKey, Private};
    use openssl::rsa::Rsa;
    use openssl::sign::Signer;
    use saltern_value::dict;

    use super::*;
    use crate::crypto::tests::key;
    use crate::keys::MasterKey;

    #[test]
    fn only_the_masters_signature_opens_a_job() {
        let generate = || PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap();
        let (master, other) = (generate(), generate());
        let session = Session {
            master: MasterKey::parse(&master.public_key_to_pem().unwrap()).unwrap(),
            shared: key(1),
            own: key(2),
            publish_port: 0,
        };
        let job = Value::from(dict! { "fun" => "test.ping" });
        let message = |sealer: SealKey, signer: Option<&PKey<Private>>| {
            let sealed = sealer.seal(&job).unwrap();
            let sign = |key| Signer::new(MessageDigest::sha1(), key)?.sign_oneshot_to_vec(&sealed);
            let signature = signer.map(|key| Value::from(&sign(key).unwrap()[..]));
            Value::from(dict! { "enc" => "aes", "load" => &sealed[..], "sig" => signature })
        };
        let opened = |message, strict| open(&message, &session, strict).ok();
        let taken = Some(Some(job.clone()));
        assert_eq!(opened(message(key(1), Some(&master)), true), taken);
        assert_eq!(opened(message(key(3), Some(&master)), true), Some(None));
        assert_eq!(opened(message(key(1), Some(&other)), false), None);
        assert_eq!(opened(message(key(1), None), true), None);
        assert_eq!(opened(message(key(1), None), false), taken);
        let clear = dict! { "enc" => "clear", "load" => &job };
        assert_eq!(opened(clear.into(), false), None);
        assert_eq!(opened("junk".into(), false), None);
    }

    #[test]
    fn a_number_is_taken_once_for_each_key_even_across_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let load = || Serials::load(saltern_store::Folder::ambient(folder.path()).file("serial"));
        let takes = |serials: &mut Serials, filler, serial: i32| {
            let job = dict! { "serial" => serial }.into();
            serials.admit(&key(filler), &job).is_ok()
        };
        let mut serials = load();
        assert!(takes(&mut serials, 1, 2) && takes(&mut serials, 1, 1));
        assert!((3..200).all(|serial| takes(&mut serials, 1, serial)));
        assert!((1..200).all(|serial| !takes(&mut serials, 1, serial)));
        serials.save();
        let mut serials = load();
        assert!(!takes(&mut serials, 1, 199) && takes(&mut serials, 1, 200));
        assert!(takes(&mut serials, 2, 1));
    }
}
