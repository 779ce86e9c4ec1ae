//! Commands on whole keys, of either type.

use zset_proto::{Reason, v1::*};

use super::{Read, Write, args};
use crate::{
    error::{Error, Quoted, Result},
    limits::MAX_MEMBER_BYTES,
    store::{
        keyspace::{Scope, Type},
        output::Output,
    },
};

pub(super) fn wire_type(r#type: Type) -> KeyType {
    match r#type {
        Type::Zset => KeyType::Zset,
        Type::Set => KeyType::Set,
    }
}

impl Write for DelRequest {
    fn check(&self) -> Result<()> {
        args::non_empty("keys", &self.keys)
    }

    fn size(&self) -> usize {
        self.keys.len()
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let count = self.keys.iter().filter(|key| scope.put(key, None)).count();
        Ok(DelResponse { count: Some(count as i64) }.into())
    }
}

impl Read for ExistsRequest {
    fn check(&self) -> Result<()> {
        args::non_empty("keys", &self.keys)
    }

    fn size(&self) -> usize {
        self.keys.len()
    }

    fn run(&self, scope: &Scope) -> Result<Output> {
        let count = self.keys.iter().filter_map(|key| scope.value(key)).count();
        Ok(ExistsResponse { count: Some(count as i64) }.into())
    }
}

impl Read for TypeRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let r#type = scope.value(&self.key).map(|value| wire_type(value.r#type).into());
        Ok(TypeResponse { r#type }.into())
    }
}

impl Read for ObjectEncodingRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let is_ziplist = scope.value(&self.key).map(|value| value.set.is_ziplist());
        let encoding = is_ziplist.map(|small| if small { "ziplist" } else { "skiplist" }.into());
        Ok(ObjectEncodingResponse { encoding }.into())
    }
}

impl Read for MemoryUsageRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let name = size_of::<String>() + self.key.len();
        let size = scope.value(&self.key).map(|value| (name + value.allocated_bytes()) as i64);
        Ok(MemoryUsageResponse { size }.into())
    }
}

impl Write for RenameRequest {
    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        if scope.value(&self.source).is_none() {
            let message = format_args!("`source` {} does not exist", Quoted(&self.source));
            return Err(Error::new(Reason::NoSuchKey, message));
        }
        let renamed = !self.nx || scope.value(&self.destination).is_none();
        if renamed && self.source != self.destination {
            scope.rename(&self.source, &self.destination);
        }
        Ok(RenameResponse { renamed: Some(renamed) }.into())
    }
}

impl Write for CopyRequest {
    fn check(&self) -> Result<()> {
        if self.source == self.destination {
            let message = "`source` and `destination` are the same key";
            return Err(Error::new(Reason::ConflictingFields, message));
        }
        Ok(())
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let is_free = self.replace || scope.value(&self.destination).is_none();
        let copy = scope.value(&self.source).filter(|_| is_free).cloned();
        let copied = copy.is_some();
        if copied {
            scope.put(&self.destination, copy);
        }
        Ok(CopyResponse { copied: Some(copied) }.into())
    }
}

impl Read for DbSizeRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        Ok(DbSizeResponse { count: Some(scope.keyspace.len() as i64) }.into())
    }
}

impl Read for PingRequest {
    fn check(&self) -> Result<()> {
        match self.message().len() {
            0..=MAX_MEMBER_BYTES => Ok(()),
            len => Err(Error::over_limit("message", len, MAX_MEMBER_BYTES, "bytes")),
        }
    }

    fn run(&self, _: &Scope) -> Result<Output> {
        Ok(PingResponse { message: Some(self.message.as_deref().unwrap_or("PONG").into()) }.into())
    }
}
