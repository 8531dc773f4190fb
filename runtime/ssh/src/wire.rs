//! What a controller and a target say to each other, over the standard input and output of `ssh`.
//!
//! The target's shell speaks in lines that hold [`MARK`], so that nothing else that a login prints can be
//! taken for them. Saltern's first line there is `hello` and its [`VERSION`]. From then on, both sides send
//! [`Frame`]s: the controller an order, and the target questions, its log, and at last how the job ended.

use std::time::Duration;

use saltern_formats::msgpack;
use saltern_minion::Error;
use saltern_value::{Dict, Value, dict};

use crate::Answer;
use crate::failure::printable;

/// The version of all that is in this file.
pub(crate) const VERSION: u32 = 1;

/// What begins each thing that the target's shell has to say.
pub(crate) const MARK: &str = "@saltern-ssh ";

/// The commands that Salt's masters lack: the description of the Python interpreter, and a part of it.
pub(crate) const INTERPRETER: &str = "_interpreter";
pub(crate) const INTERPRETER_PART: &str = "_serve_interpreter";

/// What a frame is for. No UTF-8 text holds any of these bytes, so text between frames does no harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The controller's first: an [`Order`].
    Order = 0xf5,
    /// The result of the question with the same number.
    Reply,
    /// Why that has none.
    Refusal,
    /// Asks the target to stop its job.
    Stop,
    /// The target's `[command, load]`, as it would send them to a master. Many may be open.
    Question,
    /// Some of the target's standard error. An empty one only shows that it is alive.
    Log,
    /// The target's last: an [`Answer`].
    Done,
}

impl Kind {
    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        use Kind::*;
        let all = [Order, Reply, Refusal, Stop, Question, Log, Done];
        all.into_iter().find(|kind| *kind as u8 == byte)
    }

    /// The most bytes that a target may send in one, if it may send one at all.
    pub(crate) fn limit(self) -> Option<usize> {
        match self {
            Self::Log => Some(128 << 10),
            Self::Question => Some(4 << 20),
            Self::Done => Some(64 << 20),
            _ => None,
        }
    }
}

/// A byte of [`Kind`], a number and the body's length as four big-endian bytes each, and the body in msgpack.
pub(crate) struct Frame {
    pub(crate) kind: Kind,
    /// Ties a reply to its question.
    pub(crate) number: u32,
    pub(crate) body: Value,
}

/// The bytes of a frame before its body.
pub(crate) type Header = [u8; 9];

impl Frame {
    pub(crate) fn new(kind: Kind, number: u32, body: impl Into<Value>) -> Self {
        let body = body.into();
        Self { kind, number, body }
    }

    /// The number and the body's length in a header.
    pub(crate) fn measure([_, a, b, c, d, length @ ..]: Header) -> (u32, usize) {
        let length = u32::from_be_bytes(length) as usize;
        (u32::from_be_bytes([a, b, c, d]), length)
    }

    /// Its bytes, or why it cannot be sent.
    pub(crate) fn encode(&self) -> Result<Vec<u8>, String> {
        let body = msgpack::encode(&self.body).map_err(|error| error.to_string())?;
        let limit = self.kind.limit().unwrap_or(u32::MAX as usize);
        if body.len() > limit {
            return Err(format!("it has more than {} MiB", limit >> 20));
        }
        let [number, length] = [self.number, body.len() as u32].map(u32::to_be_bytes);
        Ok([&[self.kind as u8][..], &number, &length, &body].concat())
    }
}

/// A job, and all that its target needs to start it without a question.
pub(crate) struct Order {
    pub(crate) jid: String,
    /// `USER@HOST` on the controller.
    pub(crate) operator: String,
    pub(crate) function: String,
    pub(crate) args: Vec<Value>,
    pub(crate) kwargs: Dict,
    /// The options of the target's minion.
    pub(crate) options: Dict,
    /// The answer to `_master_opts`.
    pub(crate) master_options: Dict,
    /// The `[saltenv, digest]` of each file of the tree's modules, by its path.
    pub(crate) modules: Dict,
    /// The files of the policy for a target that has none.
    pub(crate) policy: Value,
    /// See [`saltern_minion::Visit::key`].
    pub(crate) key: [u8; 32],
    /// Whether the cache and the journal go beside the binary, even for root.
    pub(crate) keeps_apart: bool,
    pub(crate) wipe: bool,
    /// The longest that the target may be silent.
    pub(crate) pulse: Duration,
    /// One of `tracing`'s levels.
    pub(crate) log_level: String,
}

impl Order {
    pub(crate) fn into_value(self) -> Value {
        let order = dict! {
            "jid" => self.jid,
            "operator" => self.operator,
            "function" => self.function,
            "args" => self.args,
            "kwargs" => self.kwargs,
            "options" => self.options,
            "master_options" => self.master_options,
            "modules" => self.modules,
            "policy" => self.policy,
            "key" => &self.key[..],
            "keeps_apart" => self.keeps_apart,
            "wipe" => self.wipe,
            "pulse" => self.pulse.as_millis() as u64,
            "log_level" => self.log_level,
        };
        order.into()
    }

    pub(crate) fn from_value(order: &Value) -> Option<Self> {
        let text = |key| Some(order.get(key)?.as_str()?.to_owned());
        let map = |key| order.get(key)?.into_dict();
        Some(Self {
            jid: text("jid")?,
            operator: text("operator")?,
            function: text("function")?,
            args: order.get("args")?.items()?,
            kwargs: map("kwargs")?,
            options: map("options")?,
            master_options: map("master_options")?,
            modules: map("modules")?,
            policy: order.get("policy")?,
            key: order.get("key")?.as_bytes()?.try_into().ok()?,
            keeps_apart: order.get("keeps_apart")?.as_bool()?,
            wipe: order.get("wipe")?.as_bool()?,
            pulse: Duration::from_millis(order.get("pulse")?.as_int()?.try_into().ok()?),
            log_level: text("log_level")?,
        })
    }
}

/// The body of [`Kind::Done`]: a function's value and `retcode`, or its error.
pub(crate) fn write_outcome(outcome: Result<(Value, i32), Error>) -> Dict {
    let error = match outcome {
        Ok((value, retcode)) => return dict! { "return" => value, "retcode" => retcode },
        Err(error) => error,
    };
    let kind = match error {
        Error::Unavailable(_) => "unavailable",
        Error::Arguments(_) => "arguments",
        Error::Denied(_) => "denied",
        Error::NotFound(_) => "not found",
        Error::Trapped(_) => "trapped",
        _ => "failed",
    };
    dict! { "error" => kind, "message" => error.to_string() }
}

/// The inverse of [`write_outcome`].
pub(crate) fn read_outcome(body: &Value) -> Option<Answer> {
    let Some(kind) = body.get("error") else {
        return Some(Answer::Returned {
            value: body.get("return")?,
            retcode: body.get("retcode")?.as_int()?.try_into().ok()?,
        });
    };
    let error = match kind.as_str()? {
        "unavailable" => Error::Unavailable,
        "arguments" => Error::Arguments,
        "denied" => Error::Denied,
        "not found" => Error::NotFound,
        "trapped" => Error::Trapped,
        _ => Error::Failed,
    };
    let message = printable(body.get("message")?.as_str()?);
    Some(Answer::Error(error(message)))
}
