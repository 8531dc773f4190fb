//! A signed-in minion's requests to one master.

use std::sync::Arc;
use std::time::{Duration, Instant};

use saltern_config::Config;
use saltern_formats::msgpack;
use saltern_value::{Dict, Value, dict};

use crate::crypto::{SealKey, nonce};
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::options::{self, Address, Options};
use crate::sign_in::{Session, SignIn};
use crate::transport::{Connection, Patience, Role};

/// How long an idle connection is worth keeping. Nobody answers its heartbeats meanwhile.
const IDLE: Duration = Duration::from_secs(20);

/// One master, as this minion talks to it.
pub(crate) struct Client {
    pub(crate) address: Address,
    config: Arc<Config>,
    keys: parking_lot::Mutex<Arc<Keys>>,
    session: parking_lot::Mutex<Option<Arc<Session>>>,
    /// Whoever sends requests holds this lock until they are answered.
    idle: tokio::sync::Mutex<Idle>,
}

/// The connection for requests, while none is in flight.
#[derive(Default)]
pub(crate) struct Idle(Option<(Connection, Instant)>);

impl Idle {
    pub(crate) fn take(&mut self) -> Option<Connection> {
        let (connection, since) = self.0.take()?;
        (since.elapsed() < IDLE).then_some(connection)
    }

    pub(crate) fn keep(&mut self, connection: Connection) {
        self.0 = Some((connection, Instant::now()));
    }
}

impl Client {
    pub(crate) fn new(
        config: Arc<Config>,
        keys: Arc<Keys>,
        address: Address,
        session: Option<Session>,
    ) -> Self {
        Self {
            address,
            config,
            keys: keys.into(),
            session: session.map(Arc::new).into(),
            idle: Default::default(),
        }
    }

    fn keys(&self) -> Arc<Keys> {
        self.keys.lock().clone()
    }

    /// What the last sign-in gave.
    pub(crate) fn session(&self) -> Option<Arc<Session>> {
        self.session.lock().clone()
    }

    /// Signs in anew.
    pub(crate) async fn sign_in(&self) -> Result<Arc<Session>> {
        self.sign_in_within(1).await
    }

    /// The same, for a master that is known to be there. After it changes its key, all its minions sign in
    /// at once, so each of the `auth_tries` waits longer than the last.
    pub(crate) async fn sign_in_patiently(&self) -> Result<Arc<Session>> {
        let tries = self.config.count("auth_tries").unwrap_or(1);
        let mut number = 1;
        loop {
            match self.sign_in_within(number).await {
                Err(Error::Unreachable(_)) if (number as usize) < tries => number += 1,
                ended => return ended,
            }
        }
    }

    async fn sign_in_within(&self, timeouts: u32) -> Result<Arc<Session>> {
        if !self.keys().is_current() {
            *self.keys.lock() = Arc::new(Keys::load(&self.config)?);
        }
        let keys = self.keys();
        let attempt = SignIn::new(&self.config, &keys, &self.address);
        let patience = Patience::new(options::timeout(&self.config, "auth_timeout") * timeouts);
        let reply = async {
            // Its own connection, so that it never waits behind a slow request.
            let mut connection = self.connect_for_requests().await?;
            let reply = connection.exchange(&attempt.request(), &patience).await?;
            Ok((connection, reply))
        };
        let (connection, reply) = patience.bound(reply).await?;
        let session = Arc::new(attempt.finish(&reply)?);
        if let Ok(mut idle) = self.idle.try_lock() {
            idle.keep(connection);
        }
        *self.session.lock() = Some(session.clone());
        Ok(session)
    }

    /// Opens the connection on which jobs arrive.
    pub(crate) async fn subscribe(&self, session: &Session) -> Result<Connection> {
        let port = self.config.text("publish_port").parse().ok();
        let port = port.unwrap_or(session.publish_port);
        let mut connection = self.connect(port, Role::Publications).await?;
        let own = dict! { "id" => self.config.id(), "tok" => &self.keys().token[..] };
        let introduction = self.envelope(&session.shared, own)?;
        connection.subscribe(&self.config, &introduction).await?;
        Ok(connection)
    }

    /// Whether something listens where the master should.
    pub(crate) async fn probe(&self) -> Result<()> {
        self.connect_for_requests().await.map(drop)
    }

    /// Sends a command, and gives its result. If the session has lapsed, it signs in again.
    pub(crate) async fn request(&self, command: &str, load: &Dict) -> Result<Value> {
        let session = match self.session() {
            Some(session) => match self.ask(&session, command, load).await? {
                Some(result) => return Ok(result),
                None => self.sign_in_patiently().await?,
            },
            None => self.sign_in().await?,
        };
        self.ask(&session, command, load).await?.ok_or_else(|| {
            Error::Invalid(format!(
                "it refused {command} right after a sign-in. Check its log, and that the clocks agree"
            ))
        })
    }

    /// `None` if the master did not take the session's key.
    async fn ask(&self, session: &Session, command: &str, load: &Dict) -> Result<Option<Value>> {
        let (nonce, message) = self.seal(session, command, load)?;
        match self.unseal(session, &self.exchange(&message).await?)? {
            Some((repeated, _)) if repeated != nonce => Err(Error::misdirected()),
            opened => Ok(opened.map(|(_, result)| result)),
        }
    }

    /// The nonce of a new request, and its message.
    pub(crate) fn seal(
        &self,
        session: &Session,
        command: &str,
        load: &Dict,
    ) -> Result<(String, Value)> {
        let (load, nonce) = (load.copy(), nonce());
        load.update(&dict! {
            "cmd" => command,
            "id" => self.config.id(),
            "nonce" => &nonce,
            "ts" => jiff::Timestamp::now().as_second(),
            "tok" => &self.keys().token[..],
        });
        Ok((nonce, self.envelope(&session.own, load)?))
    }

    /// The nonce that a reply vouches for, and its result. `None` if the master did not take the session's key.
    pub(crate) fn unseal(
        &self,
        session: &Session,
        reply: &Value,
    ) -> Result<Option<(String, Value)>> {
        match reply.as_bytes() {
            Some(sealed) => session.own.open_reply(sealed),
            None if reply.get("key").is_some() => self.open_pillar(session, reply).map(Some),
            None => Ok(None),
        }
    }

    /// A pillar comes under a key of its own, and signed.
    fn open_pillar(&self, session: &Session, reply: &Value) -> Result<(String, Value)> {
        let forged = || Error::invalid("the pillar is not the master's answer to this request");
        let key = SealKey::parse(&self.keys().decrypt(&reply.value("key"))?)?;
        let sealed = reply.value("pillar");
        let signed = key.open(sealed.as_bytes().unwrap_or_default())?;
        let signed = signed.ok_or_else(forged)?;
        let (data, signature) = (signed.value("data"), signed.value("sig"));
        let (data, signature) = (data.as_bytes().zip(signature.as_bytes())).ok_or_else(forged)?;
        if !self.keys().verifies(&session.master, data, signature) {
            return Err(forged());
        }
        let data = msgpack::decode(data)?;
        if data.get("key") != reply.get("key") {
            return Err(forged());
        }
        Ok((data.text("nonce"), data.value("pillar")))
    }

    fn envelope(&self, key: &SealKey, load: Dict) -> Result<Value> {
        Ok(Value::from(dict! {
            "enc" => "aes",
            "version" => 3,
            "id" => self.config.id(),
            "enc_algo" => self.config.value("encryption_algorithm"),
            "sig_algo" => self.config.value("signing_algorithm"),
            "load" => &key.seal(&load.into())?[..],
        }))
    }

    async fn exchange(&self, message: &Value) -> Result<Value> {
        let mut idle = self.idle().await;
        let (kept, patience) = (idle.take(), self.patience());
        let exchange = async {
            // A kept connection may be to a master that has restarted since.
            if let Some(mut connection) = kept
                && let Ok(reply) = connection.exchange(message, &patience).await
            {
                return Ok((connection, reply));
            }
            let mut connection = self.connect_for_requests().await?;
            let reply = connection.exchange(message, &patience).await?;
            Ok((connection, reply))
        };
        let (connection, reply) = patience.bound(exchange).await?;
        idle.keep(connection);
        Ok(reply)
    }

    /// Waits for the turn to send requests.
    pub(crate) async fn idle(&self) -> tokio::sync::MutexGuard<'_, Idle> {
        self.idle.lock().await
    }

    /// How long the master may be silent on requests.
    pub(crate) fn patience(&self) -> Patience {
        Patience::new(options::timeout(&self.config, "request_channel_timeout"))
    }

    pub(crate) async fn connect_for_requests(&self) -> Result<Connection> {
        self.connect(self.address.port, Role::Requests).await
    }

    async fn connect(&self, port: u16, role: Role) -> Result<Connection> {
        let host = self.address.host.clone();
        Connection::open(&self.config, &Address { host, port }, role).await
    }

    /// An error as a sentence that names this master.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let master = &self.address;
        match error {
            Error::Unreachable(cause) => {
                Error::Unreachable(format!("Cannot reach the master {master}: {cause}"))
            }
            Error::Invalid(cause) => {
                Error::Invalid(format!("Cannot use the master {master}: {cause}"))
            }
            whole => whole,
        }
    }
}
