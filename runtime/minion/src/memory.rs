//! What modules keep from call to call within a job.

use std::collections::HashMap;

use parking_lot::Mutex;
use saltern_value::{Dict, List, Value, dict};

use crate::error::{Error, Result};

/// How much one module may keep.
const CAPACITY: usize = 16 << 20;

/// What an entry costs beyond its bytes.
const OVERHEAD: usize = 64;

/// The stores of a job's modules, by what names each.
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

    /// What the states of a run have left for one another, for [`Self::take_over`]. Only built-in modules'
    /// values are among that: another's may be a cache of how the machine was.
    pub(crate) fn hand_over(&self) -> Dict {
        let entry = |(name, store): (&String, &Store)| {
            let values = store.values.iter().filter(|_| saltern_builtins::has(name));
            let kept = dict! {
                "values" => values.collect::<Dict>(),
                "accumulators" => store.accumulators.clone().into_iter().collect::<Dict>(),
            };
            (name.clone(), kept)
        };
        self.0.lock().iter().map(entry).collect()
    }

    /// Starts from what an earlier job has handed over.
    pub(crate) fn take_over(&self, handed: &Dict) {
        let mut stores = self.0.lock();
        for (name, kept) in handed.iter() {
            let store = stores.entry(name.to_string()).or_default();
            let part = |key| kept.get(key).and_then(Value::into_dict).unwrap_or_default();
            for (key, json) in part("values").iter() {
                let (key, json) = (key.to_string(), json.to_string());
                store.used += OVERHEAD + key.len() + json.len();
                store.values.insert(key, json);
            }
            for (file, lists) in part("accumulators").iter() {
                (store.accumulators)
                    .insert(file.to_string(), lists.into_dict().unwrap_or_default());
            }
        }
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
