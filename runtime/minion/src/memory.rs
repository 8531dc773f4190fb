//! What modules keep from call to call within a job.

use std::collections::HashMap;

use parking_lot::Mutex;
use saltern_value::{Dict, List, Value};

use crate::error::{Error, Result};

/// How much one module may keep.
const CAPACITY: usize = 16 << 20;

/// What an entry costs beyond its bytes.
const OVERHEAD: usize = 64;

/// The stores of a job's modules, by the digest of each.
#[derive(Default)]
pub(crate) struct Memory(Mutex<HashMap<String, Store>>);

#[derive(Default)]
struct Store {
    used: usize,
    values: HashMap<String, String>,
    /// By file, then by accumulator.
    accumulators: HashMap<String, Dict>,
}

impl Memory {
    pub(crate) fn get(&self, module: &str, key: &str) -> Option<String> {
        self.0.lock().get(module)?.values.get(key).cloned()
    }

    pub(crate) fn set(&self, module: &str, key: &str, json: String) -> Result<()> {
        let mut stores = self.0.lock();
        let store = stores.entry(module.into()).or_default();
        let cost = |json: &String| OVERHEAD + key.len() + json.len();
        store.charge(cost(&json), store.values.get(key).map_or(0, cost))?;
        store.values.insert(key.into(), json);
        Ok(())
    }

    pub(crate) fn accumulators(&self, module: &str, file: &str) -> Option<Dict> {
        Some(
            self.0
                .lock()
                .get(module)?
                .accumulators
                .get(file)?
                .deep_copy(),
        )
    }

    pub(crate) fn accumulate(
        &self,
        module: &str,
        file: &str,
        name: &str,
        item: Value,
    ) -> Result<()> {
        let mut stores = self.0.lock();
        let store = stores.entry(module.into()).or_default();
        store.charge(
            OVERHEAD + file.len() + name.len() + item.to_string().len(),
            0,
        )?;
        let lists = store.accumulators.entry(file.into()).or_default();
        match lists.get(name) {
            Some(Value::List(list)) => list.push(item),
            _ => _ = lists.insert(name, List::from(vec![item])),
        }
        Ok(())
    }
}

impl Store {
    fn charge(&mut self, added: usize, freed: usize) -> Result<()> {
        let used = self.used + added - freed;
        if used > CAPACITY {
            return Err(Error::Failed(format!(
                "a module may keep {} MiB during a job",
                CAPACITY >> 20
            )));
        }
        self.used = used;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_is_private_and_capped() {
        let memory = Memory::default();
        let half = || "x".repeat(CAPACITY / 2);
        memory.set("a", "one", half()).unwrap();
        memory.set("a", "one", half()).unwrap();
        assert!(memory.set("a", "two", half()).is_err());
        assert_eq!(memory.get("b", "one"), None);
        memory.set("b", "two", half()).unwrap();
    }
}
