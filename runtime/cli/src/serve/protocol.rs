//! What crosses the socket: a line of JSON each way. `docs/tenants.md` is the contract.

use saltern_formats::wire;
use saltern_minion::{Error, Request, Return};
use saltern_value::Value;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// The version of both lines.
pub const FORMAT: u64 = 1;

/// A value in the form that modules get too. The daemon passes it on without reading it.
pub type Data = Box<RawValue>;

fn encode(value: &Value) -> Data {
    RawValue::from_string(wire::encode(value)).expect("the wire form is JSON")
}

/// A job. It has no room for a config, a root or an id, and an unknown key is refused.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    format: u64,
    pub tenant: String,
    pub function: String,
    args: Option<Data>,
    kwargs: Option<Data>,
}

impl Ask {
    /// The client's side.
    pub fn new(tenant: &str, request: &Request) -> Self {
        Self {
            format: FORMAT,
            tenant: tenant.to_owned(),
            function: request.function.clone(),
            args: Some(encode(&request.args.clone().into())),
            kwargs: Some(encode(&request.kwargs.clone().into())),
        }
    }

    /// Reads a line. The version is looked at first, since another may have other keys.
    pub fn parse(line: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let invalid = |error| format!("the request is not valid: {error}");
        match serde_json::from_slice(line).map_err(invalid)? {
            Versioned { format: FORMAT } => serde_json::from_slice(line).map_err(invalid),
            Versioned { format } => Err(format!(
                "the request has format {format}, and this daemon reads format {FORMAT}"
            )),
        }
    }

    /// The worker's side.
    pub fn request(&self) -> Result<Request, Error> {
        let wrong = || Error::Arguments("args must be a list, and kwargs a map".into());
        let decode = |data: &Option<Data>, empty| {
            wire::decode(data.as_ref().map_or(empty, |data| data.get())).ok()
        };
        let mut request = Request::new(&self.function);
        request.args = decode(&self.args, "[]")
            .and_then(|args| Some(args.as_list()?.iter().collect()))
            .ok_or_else(wrong)?;
        request.kwargs = decode(&self.kwargs, "{}")
            .and_then(Value::into_dict)
            .ok_or_else(wrong)?;
        request.tenant = Some(self.tenant.clone());
        Ok(request)
    }
}

/// The answer to an [`Ask`].
#[derive(Serialize, Deserialize)]
pub struct Reply {
    pub format: u64,
    /// The minion's ID.
    pub id: String,
    /// What the job logged.
    pub log: String,
    pub outcome: Outcome,
    /// The value of a job that was stopped at its time limit, such as its states' results until then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub so_far: Option<Data>,
}

/// What a job leaves for its [`Reply`].
pub struct Ending {
    pub log: String,
    pub outcome: Outcome,
    pub so_far: Option<Data>,
    /// Whether its worker was cut short. One that was may still have given its results so far.
    pub was_killed: bool,
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self {
            log: String::new(),
            outcome,
            so_far: None,
            was_killed: false,
        }
    }
}

/// How a job ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Return {
        jid: String,
        retcode: i32,
        value: Data,
    },
    /// The daemon ran no job.
    Refused(String),
    /// The job reached a limit, or crashed.
    Stopped(String),
    Unavailable(String),
    Arguments(String),
    Denied(String),
    Failed(String),
}

impl From<Result<Return, Error>> for Outcome {
    fn from(result: Result<Return, Error>) -> Self {
        match result {
            Ok(returned) => Self::Return {
                value: encode(&returned.value),
                jid: returned.jid,
                retcode: returned.retcode,
            },
            Err(Error::Unavailable(message)) => Self::Unavailable(message),
            Err(Error::Arguments(message)) => Self::Arguments(message),
            Err(Error::Denied(message)) => Self::Denied(message),
            Err(error) => Self::Failed(error.to_string()),
        }
    }
}

impl From<Outcome> for Result<Return, Error> {
    fn from(outcome: Outcome) -> Self {
        Err(match outcome {
            Outcome::Return {
                jid,
                retcode,
                value,
            } => match wire::decode(value.get()) {
                Ok(value) => return Ok(Return::new(value, retcode, jid)),
                Err(error) => Error::Failed(format!("its result cannot be read: {error}")),
            },
            Outcome::Unavailable(message) => Error::Unavailable(message),
            Outcome::Arguments(message) => Error::Arguments(message),
            Outcome::Denied(message) => Error::Denied(message),
            Outcome::Stopped(message) => Error::Trapped(message),
            Outcome::Refused(message) | Outcome::Failed(message) => Error::Failed(message),
        })
    }
}

/// `message` as a line.
pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("these types have only text for keys");
    line.push(b'\n');
    line
}
