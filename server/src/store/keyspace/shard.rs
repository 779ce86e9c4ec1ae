//! One shard's table of keys.

use compact_str::CompactString;
use hashbrown::HashTable;

use super::Value;

#[derive(Default)]
pub(super) struct Shard {
    table: HashTable<(CompactString, Value)>,
}

impl Shard {
    #[inline]
    pub fn get(&self, hash: u64, key: &str) -> Option<&Value> {
        self.table.find(hash, |(name, _)| name == key).map(|(_, value)| value)
    }

    #[inline]
    pub fn get_mut(&mut self, hash: u64, key: &str) -> Option<&mut Value> {
        self.table.find_mut(hash, |(name, _)| name == key).map(|(_, value)| value)
    }

    /// Sets or removes a key, and returns what it held.
    pub fn replace(
        &mut self,
        key: &str,
        value: Option<Value>,
        hash_of: impl Fn(&str) -> u64,
    ) -> Option<Value> {
        let hash = hash_of(key);
        let rehash = |(name, _): &(CompactString, Value)| hash_of(name);
        match (self.table.find_entry(hash, |(name, _)| name == key), value) {
            (Ok(mut slot), Some(value)) => Some(std::mem::replace(&mut slot.get_mut().1, value)),
            (Ok(slot), None) => {
                let ((_, old), _) = slot.remove();
                if self.table.len() < self.table.capacity() / 8 {
                    self.table.shrink_to(self.table.len() * 2, rehash);
                }
                Some(old)
            }
            (Err(_), Some(value)) => {
                self.table.insert_unique(hash, (key.into(), value), rehash);
                None
            }
            (Err(_), None) => None,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.table.iter().map(|(key, value)| (key.as_str(), value))
    }
}
