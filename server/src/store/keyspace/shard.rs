//! One shard's table of keys.

use compact_str::CompactString;
use hashbrown::HashTable;

use super::Value;

struct Record {
    key: CompactString,
    value: Value,
}

#[derive(Default)]
pub(super) struct Shard {
    /// Boxed, so that the table's free slots are small.
    table: HashTable<Box<Record>>,
}

impl Shard {
    #[inline]
    pub fn get(&self, hash: u64, key: &str) -> Option<&Value> {
        self.table.find(hash, |record| record.key == key).map(|record| &record.value)
    }

    #[inline]
    pub fn get_mut(&mut self, hash: u64, key: &str) -> Option<&mut Value> {
        self.table.find_mut(hash, |record| record.key == key).map(|record| &mut record.value)
    }

    /// The first value whose key may have this hash. Finding it reads only the table.
    #[inline]
    pub fn guess(&self, hash: u64) -> Option<&Value> {
        self.table.iter_hash(hash).next().map(|record| &record.value)
    }

    /// Sets or removes a key, and returns what it held.
    pub fn replace(
        &mut self,
        key: &str,
        value: Option<Value>,
        hash_of: impl Fn(&str) -> u64,
    ) -> Option<Value> {
        let hash = hash_of(key);
        #[allow(clippy::borrowed_box)]
        let rehash = |record: &Box<Record>| hash_of(&record.key);
        match (self.table.find_entry(hash, |record| record.key == key), value) {
            (Ok(mut slot), Some(value)) => {
                Some(std::mem::replace(&mut slot.get_mut().value, value))
            }
            (Ok(slot), None) => {
                let old = slot.remove().0.value;
                if self.table.len() < self.table.capacity() / 8 {
                    self.table.shrink_to(self.table.len() * 2, rehash);
                }
                Some(old)
            }
            (Err(_), Some(value)) => {
                self.table.insert_unique(hash, Box::new(Record { key: key.into(), value }), rehash);
                None
            }
            (Err(_), None) => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.table.iter().map(|record| (record.key.as_str(), &record.value))
    }
}
