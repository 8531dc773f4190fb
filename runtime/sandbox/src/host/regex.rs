//! `wit/regex.wit`.

use std::ops::Range;

use saltern_pattern::{Flags, Regex, escape, fnmatch};
use wasmtime::component::Resource;

use super::{Fault, Host, Result};
use crate::bindings::wit::regex::{self, Groups, Options, Span};

impl regex::Host for Host {
    fn escape(&mut self, text: String) -> wasmtime::Result<String> {
        Ok(escape(&text))
    }

    fn glob_matches(&mut self, pattern: String, name: String) -> wasmtime::Result<bool> {
        Ok(fnmatch(&name, &pattern))
    }
}

impl regex::HostRegex for Host {
    fn compile(&mut self, pattern: String, options: Options) -> Result<Resource<Regex>> {
        let flags = Flags {
            ignore_case: options.contains(Options::IGNORE_CASE),
            multiline: options.contains(Options::MULTILINE),
            dot_all: options.contains(Options::DOT_ALL),
            verbose: options.contains(Options::VERBOSE),
            ascii: options.contains(Options::ASCII),
        };
        let regex = Regex::with_flags(&pattern, flags).map_err(Fault::failed)?;
        Ok(self.table.push(regex)?)
    }

    fn find(
        &mut self,
        regex: Resource<Regex>,
        subject: Vec<u8>,
        count: u32,
    ) -> Result<Vec<Groups>> {
        let matches = self
            .table
            .get(&regex)?
            .find_bytes(&subject, count as usize)
            .map_err(Fault::failed)?;
        // The subject came from a 32-bit memory.
        let span = |range: Range<usize>| Span {
            start: range.start as u32,
            end: range.end as u32,
        };
        let groups =
            |spans: Vec<Option<_>>| spans.into_iter().map(|range| range.map(span)).collect();
        Ok(matches.into_iter().map(groups).collect())
    }

    fn replace(
        &mut self,
        regex: Resource<Regex>,
        subject: Vec<u8>,
        template: String,
        count: u32,
    ) -> Result<(Vec<u8>, u32)> {
        let replaced = self
            .table
            .get(&regex)?
            .sub_bytes(&template, &subject, count as usize);
        let (text, matches) = replaced.map_err(Fault::failed)?;
        Ok((text, matches as u32))
    }

    fn drop(&mut self, regex: Resource<Regex>) -> wasmtime::Result<()> {
        Ok(self.table.delete(regex).map(drop)?)
    }
}
