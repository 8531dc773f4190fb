//! The option `saltern_limits`.

use saltern_value::{MAX_DEPTH, Value};

/// The name of the option. Plain `limits` is taken: formulas look it up with `config.get`.
pub(crate) const OPTION: &str = "saltern_limits";

/// Bounds on what input may ask for. `None` leaves the default of the code that enforces one.
/// `docs/limits.md` describes each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes at which a job's process is ended.
    pub job_memory: Option<usize>,
    /// The bytes of a YAML document.
    pub yaml_size: Option<usize>,
    /// How many values it may hold.
    pub yaml_values: Option<usize>,
    /// How deep they may nest.
    pub yaml_depth: Option<usize>,
    /// The bytes that copies of its aliases would take.
    pub yaml_aliases: Option<usize>,
    /// How deep macros may call each other.
    pub jinja_recursion: Option<usize>,
    /// The steps of one rendering.
    pub jinja_steps: Option<usize>,
    /// Its seconds of processor time.
    pub jinja_time: Option<usize>,
    /// The bytes of its output.
    pub jinja_output: Option<usize>,
    /// The bytes that the job may hold meanwhile.
    pub jinja_memory: Option<usize>,
    /// How deep tags and brackets may nest.
    pub jinja_nesting: Option<usize>,
    /// How deep templates may import each other.
    pub jinja_include_depth: Option<usize>,
    /// How deep state or pillar files may include each other.
    pub sls_include_depth: Option<usize>,
    /// How deep functions may call each other.
    pub nested_calls: Option<usize>,
    /// The bytes that a module may hand to the host at once.
    pub module_transfer: Option<usize>,
    /// How many times one search may backtrack.
    pub regex_backtracking: Option<usize>,
    /// The bytes of one message from a master.
    pub master_message: Option<usize>,
    /// The bytes that an archive may expand to, unless its state says otherwise.
    pub archive_size: Option<usize>,
    /// How many members it may have, likewise.
    pub archive_entries: Option<usize>,
}

impl Limits {
    /// Reads the option's value, and leaves plain numbers in it, which is how modules read them.
    /// The error says what is wrong with it.
    pub(crate) fn read(option: Option<Value>) -> Result<Self, String> {
        let mut limits = Self::default();
        let Some(option) = option.filter(|option| !option.is_none()) else {
            return Ok(limits);
        };
        let entries = (option.as_dict())
            .ok_or_else(|| format!("{OPTION} must be a map, such as {{yaml_size: 16MiB}}"))?;
        let mut slots = limits.slots();
        for (key, value) in entries.iter() {
            let key = key.to_string();
            let Some((_, slot, most)) = slots.iter_mut().find(|(name, ..)| *name == key) else {
                let names = slots.map(|(name, ..)| name).join(", ");
                return Err(format!("{OPTION} has no {key:?}. Use one of: {names}"));
            };
            let amount = amount(&value.to_str()).ok_or_else(|| {
                format!("{OPTION}.{key} must be a whole number above 0, or a size such as 16MiB")
            })?;
            if amount > *most {
                return Err(format!("{OPTION}.{key} may be at most {most}"));
            }
            **slot = Some(amount);
            entries.insert(key, amount);
        }
        Ok(limits)
    }

    /// Each key, its field, and the most that it may be: more depth could overflow the stack.
    fn slots(&mut self) -> [(&'static str, &mut Option<usize>, usize); 19] {
        const ANY: usize = usize::MAX;
        [
            ("job_memory", &mut self.job_memory, ANY),
            ("yaml_size", &mut self.yaml_size, ANY),
            ("yaml_values", &mut self.yaml_values, ANY),
            ("yaml_depth", &mut self.yaml_depth, MAX_DEPTH),
            ("yaml_aliases", &mut self.yaml_aliases, ANY),
            ("jinja_recursion", &mut self.jinja_recursion, ANY),
            ("jinja_steps", &mut self.jinja_steps, ANY),
            ("jinja_time", &mut self.jinja_time, ANY),
            ("jinja_output", &mut self.jinja_output, ANY),
            ("jinja_memory", &mut self.jinja_memory, ANY),
            ("jinja_nesting", &mut self.jinja_nesting, 1000),
            ("jinja_include_depth", &mut self.jinja_include_depth, ANY),
            ("sls_include_depth", &mut self.sls_include_depth, 500),
            ("nested_calls", &mut self.nested_calls, 64),
            ("module_transfer", &mut self.module_transfer, ANY),
            ("regex_backtracking", &mut self.regex_backtracking, ANY),
            ("master_message", &mut self.master_message, ANY),
            ("archive_size", &mut self.archive_size, ANY),
            ("archive_entries", &mut self.archive_entries, ANY),
        ]
    }
}

fn amount(text: &str) -> Option<usize> {
    let (number, shift) = [("KiB", 10), ("MiB", 20), ("GiB", 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, shift)))
        .unwrap_or((text, 0));
    let number: usize = number.trim_end().parse().ok()?;
    number.checked_mul(1 << shift).filter(|&amount| amount > 0)
}
