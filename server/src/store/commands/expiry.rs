//! Setting, reading and clearing when keys expire.

use zset_proto::v1::{expire_request::When, *};

use super::{Read, Write, args};
use crate::{
    clock::Millis,
    error::{Error, Result},
    store::{keyspace::Scope, output::Output},
};

fn deadline(request: &ExpireRequest, now: Millis) -> Result<Millis> {
    let deadline = match request.when {
        Some(When::Ttl(ttl)) => now + args::duration("ttl", ttl)?,
        Some(When::At(at)) => args::moment("at", at)?,
        None => return Err(Error::missing("ttl` or `at")),
    };
    Ok(deadline.min(args::LAST_MOMENT))
}

/// The key must exist.
fn set_deadline(scope: &mut Scope, key: &str, deadline: Option<Millis>) -> Result<()> {
    match scope.value(key) {
        Some(value) if deadline.is_none_or(|deadline| deadline > scope.now) => {
            scope.edit(key, value.r#type, |editor| {
                editor.set_deadline(deadline);
                Ok(())
            })
        }
        _ => {
            scope.put(key, None);
            Ok(())
        }
    }
}

impl Write for ExpireRequest {
    fn check(&self) -> Result<()> {
        deadline(self, 0)?;
        args::check_conditions(self.nx, self.xx, self.gt, self.lt)
    }

    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let new = deadline(self, scope.now)?;
        let applied = scope.value(&self.key).is_some_and(|value| match value.deadline() {
            Some(old) => !(self.nx || self.gt && new <= old || self.lt && new >= old),
            None => !(self.xx || self.gt),
        });
        if applied {
            set_deadline(scope, &self.key, Some(new))?;
        }
        Ok(ExpireResponse { applied: Some(applied) }.into())
    }
}

impl Write for PersistRequest {
    fn run(&self, scope: &mut Scope) -> Result<Reply> {
        let applied = scope.value(&self.key).is_some_and(|value| value.deadline().is_some());
        if applied {
            set_deadline(scope, &self.key, None)?;
        }
        Ok(PersistResponse { applied: Some(applied) }.into())
    }
}

impl Read for TtlRequest {
    fn run(&self, scope: &Scope) -> Result<Output> {
        let value = scope.value(&self.key);
        let deadline = value.and_then(|value| value.deadline());
        let ttl = deadline.map(|deadline| args::wire_duration(deadline - scope.now));
        Ok(TtlResponse { exists: Some(value.is_some()), ttl, at: deadline.map(args::wire_moment) }
            .into())
    }
}
