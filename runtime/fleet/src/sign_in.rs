//! Signing in: the minion shows its key, and an accepting master hands over the keys to talk with.

use saltern_config::Config;
use saltern_minion::Fingerprint;
use saltern_value::{Dict, Value, dict};

use crate::crypto::{SealKey, nonce};
use crate::error::{Error, Result};
use crate::keys::{Keys, MasterKey};
use crate::options::{Address, Options};
use crate::transport::unpack;

/// What a master gives a minion that it has accepted.
pub(crate) struct Session {
    pub(crate) master: MasterKey,
    /// Seals publications. Every minion has it.
    pub(crate) shared: SealKey,
    /// Seals this minion's requests.
    pub(crate) own: SealKey,
    pub(crate) publish_port: u16,
}

impl Session {
    /// For a worker, which then need not sign in.
    pub(crate) fn to_value(&self) -> Value {
        Value::from(dict! {
            "pub_key" => self.master.pem.text(),
            "aes" => self.shared.to_base64(),
            "session" => self.own.to_base64(),
            "publish_port" => u32::from(self.publish_port),
        })
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self> {
        Self::read(value, |key| SealKey::parse(key.to_str().as_bytes()))
    }

    fn read(fields: &Value, key: impl Fn(&Value) -> Result<SealKey>) -> Result<Self> {
        let shared = key(&fields.value("aes"))?;
        let port = fields.text("publish_port").parse();
        Ok(Self {
            master: MasterKey::parse(fields.text("pub_key").as_bytes())?,
            // Masters before 3006.12 have no key for each minion.
            own: (fields.get("session")).map_or_else(|| Ok(shared.clone()), |own| key(&own))?,
            shared,
            publish_port: port.map_err(|_| Error::invalid("the reply has no publish_port"))?,
        })
    }
}

/// One try at signing in.
pub(crate) struct SignIn<'a> {
    config: &'a Config,
    keys: &'a Keys,
    master: &'a Address,
    nonce: String,
}

impl<'a> SignIn<'a> {
    pub(crate) fn new(config: &'a Config, keys: &'a Keys, master: &'a Address) -> Self {
        Self {
            config,
            keys,
            master,
            nonce: nonce(),
        }
    }

    pub(crate) fn request(&self) -> Value {
        let load = dict! {
            "cmd" => "_auth",
            "id" => self.config.id(),
            "pub" => self.keys.public.text(),
            "nonce" => &self.nonce,
            "enc_algo" => self.config.value("encryption_algorithm"),
            "sig_algo" => self.config.value("signing_algorithm"),
        };
        let names = self.config.list("autosign_grains");
        if !names.is_empty() {
            let grains = saltern_grains::Grains::new(self.config);
            let grain = |name: &Value| (name.clone(), grains.get(&name.to_str()));
            load.insert("autosign_grains", names.iter().map(grain).collect::<Dict>());
        }
        dict! { "enc" => "clear", "version" => 3, "load" => load }.into()
    }

    /// Reads the reply. Nothing in it is saved or used before its signature and nonce are checked.
    pub(crate) fn finish(&self, reply: &Value) -> Result<Session> {
        let (load, signature) = (reply.value("load"), reply.value("sig"));
        let (Some(packed), Some(signature)) = (load.as_bytes(), signature.as_bytes()) else {
            let said = load.get("ret").unwrap_or_else(|| reply.clone()).to_string();
            return Err(Error::Invalid(format!(
                "it answered the sign-in with {:?}. Check encryption_algorithm and \
                 signing_algorithm, and that the master is Salt 3006 or later",
                said.chars().take(80).collect::<String>()
            )));
        };
        let fields = unpack(packed)?;
        if fields.value("nonce") != &*self.nonce {
            return Err(Error::invalid("the reply is to another sign-in"));
        }
        let is_signed_by = |key: &MasterKey| self.keys.verifies(key, packed, signature);
        let Some(offered) = fields.get("pub_key") else {
            let known = self.keys.master()?;
            return Err(match known.filter(|known| !is_signed_by(known)) {
                Some(known) => self.stranger(&known),
                None => self.refusal(&fields.value("ret")),
            });
        };
        let offered = MasterKey::parse(offered.to_str().as_bytes())?;
        if !is_signed_by(&offered) {
            return Err(Error::invalid("the reply's signature is wrong"));
        }
        self.keys
            .trust(self.config, self.master, &offered, &fields)?;
        Session::read(&fields, |key| SealKey::parse(&self.keys.decrypt(key)?))
    }

    fn refusal(&self, verdict: &Value) -> Error {
        let (master, id) = (self.master, self.config.id());
        let (key, hash) = (&self.keys.public, self.config.text("hash_type"));
        let finger = match key.fingerprints(Fingerprint::OfMinion, &hash) {
            Ok(both) => both,
            Err(error) => return Error::local(error),
        };
        match verdict {
            Value::Bool(true) => Error::Pending(format!(
                "The master {master} has not accepted this minion's key yet. Its fingerprint is \
                 {finger}. On the master, compare `salt-key -f {id}`, then run `salt-key -a {id}`"
            )),
            Value::Bool(false) => Error::Rejected(format!(
                "The master {master} has rejected or denied this minion's key, whose fingerprint \
                 is {finger}. On the master, run `salt-key -f {id}`. If it lists another key, \
                 either two machines share this id, or the old key is due for `salt-key -d {id}`"
            )),
            full if *full == "full" => Error::Pending(format!(
                "The master {master} has all the minions that its max_minions allows"
            )),
            other => Error::Invalid(format!("it answered the sign-in with {}", other.repr())),
        }
    }

    /// A refusal that anyone could have written must not stop the daemon.
    fn stranger(&self, known: &MasterKey) -> Error {
        let finger = known.fingerprints(self.config);
        Error::Untrusted(format!(
            "The master {} has not accepted this minion, and does not sign with the key that this \
             minion trusts, {}. If the master's key was changed on purpose, remove {}",
            self.master,
            finger.unwrap_or_else(|error| error.to_string()),
            self.keys.master_path().display()
        ))
    }
}
