//! Canned answers, for a module's tests.

use std::fmt::Debug;

use crate::Result;
use crate::net::Response;
use crate::process::Output;

/// Answers in place of servers and programs. It is asked only what the grant and a dry run allow.
pub trait StandIn: Debug + Send + Sync {
    /// The answer to an HTTP request.
    fn answer(
        &self,
        method: &str,
        url: &str,
        headers: &[(String, String)],
        body: Option<&[u8]>,
    ) -> Result<Response>;

    /// What a program gives, or `None` to have it really run. `line` is as the journal has it.
    fn run(&self, line: &str, stdin: Option<&[u8]>) -> Option<Result<Output>>;

    /// Whether it answers for a program of this name.
    fn has_program(&self, name: &str) -> bool;
}
