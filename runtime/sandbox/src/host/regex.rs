//! `wit/regex.wit`.

use std::ops::Range;

use saltern_pattern::{Flags, Regex, Spans, escape, fnmatch};
use wasmtime::component::Resource;

use super::{Fault, Host, Result};
use crate::bindings::wit::regex::{self, Groups, Options, Span};

impl Host {
    /// The first `count` matches, or all if that is 0. The search ends where the call's memory or
    /// time does.
    fn matches(&self, regex: &Regex, subject: &[u8], count: u32) -> Result<Vec<Spans>> {
        let each =
            size_of::<Spans>() + (regex.group_count() + 1) * size_of::<Option<Range<usize>>>();
        let too_many = self.budget.memory_left() / each as u64 + 1;
        let most = if count == 0 {
            too_many
        } else {
            too_many.min(count.into())
        };
        let wants_more = |found| (found as u64) < most && self.budget.check().is_ok();
        let matches = (regex.find_bytes_while(subject, wants_more)).map_err(Fault::failed)?;
        self.budget.check()?;
        self.budget.afford((matches.len() * each) as u64)?;
        Ok(matches)
    }
}

/// About the memory that a pattern takes once it is compiled. The engine does not tell.
fn weight(pattern: &str) -> u64 {
    (16 << 10) + 256 * pattern.len() as u64
}

/// The most bytes that `template` puts in the place of `matches`.
fn inserted(template: &str, matches: &[Spans]) -> u64 {
    let is_reference = |pair: &&[u8]| matches!(pair, [b'\\', b'g' | b'1'..=b'9']);
    let references = template.as_bytes().windows(2).filter(is_reference).count() as u64;
    let size = |spans: &Spans| {
        let longest = spans.iter().flatten().map(Range::len).max();
        template.len() as u64 + references * longest.unwrap_or(0) as u64
    };
    matches.iter().map(size).fold(0, u64::saturating_add)
}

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
        self.budget.afford(weight(&pattern))?;
        let regex = Regex::with_flags(&pattern, flags).map_err(Fault::failed)?;
        self.reserve(weight(&pattern))?;
        Ok(self.table.push(regex)?)
    }

    fn find(
        &mut self,
        regex: Resource<Regex>,
        subject: Vec<u8>,
        count: u32,
    ) -> Result<Vec<Groups>> {
        let matches = self.matches(self.table.get(&regex)?, &subject, count)?;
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
        let regex = self.table.get(&regex)?;
        let matches = self.matches(regex, &subject, count)?;
        self.budget.afford(inserted(&template, &matches))?;
        let text = regex.replace(&template, &subject, &matches);
        Ok((text.map_err(Fault::failed)?, matches.len() as u32))
    }

    fn drop(&mut self, regex: Resource<Regex>) -> wasmtime::Result<()> {
        let regex = self.table.delete(regex)?;
        self.release(weight(regex.as_str()));
        Ok(())
    }
}
