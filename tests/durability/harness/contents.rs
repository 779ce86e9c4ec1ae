//! All that a server holds, as text.

use zset_proto::v1::*;
use zset_test_support::stock::*;

/// A line for each key and each member.
#[derive(Debug)]
pub struct Contents(pub Vec<String>);

impl Contents {
    pub async fn of(stub: &Stub) -> Self {
        let keys = keys(stub).await;
        let reads = keys.iter().cloned().flat_map(|key| {
            [
                TypeRequest { key: key.clone() }.into(),
                TtlRequest { key: key.clone() }.into(),
                ZDiffRequest { keys: vec![key] }.into(),
            ]
        });
        let (mut replies, mut lines) = (pipeline(stub, reads).await.into_iter(), Vec::new());
        let mut next = || replies.next().unwrap();
        let (mut members, mut expiry_reads) = (Vec::new(), Vec::new());
        for key in keys {
            let r#type = take::<TypeResponse>(next()).r#type();
            let heading = format!("{key:?} {type:?}{}", expiry(take::<TtlResponse>(next()).at));
            let (mut entries, mut more) = (Vec::new(), true);
            while more {
                let chunk = take::<ZDiffResponse>(next());
                entries.extend(chunk.entries);
                more = chunk.more;
            }
            let names = entries.iter().map(|entry| entry.member().into()).collect();
            expiry_reads.push(MemberTtlRequest { key, members: names }.into());
            members.push((heading, entries));
        }
        for ((heading, entries), reply) in
            members.into_iter().zip(pipeline(stub, expiry_reads).await)
        {
            lines.push(heading);
            for (entry, ttl) in entries.iter().zip(take::<MemberTtlResponse>(reply).expiries) {
                lines.push(format!("  {:?} {:?}{}", entry.member(), entry.score(), expiry(ttl.at)));
            }
        }
        Self(lines)
    }

    /// Fails with the first line that differs.
    pub async fn assert_on(&self, stub: &Stub) {
        let found = Self::of(stub).await;
        for line in 0..found.0.len().max(self.0.len()) {
            assert_eq!(found.0.get(line), self.0.get(line), "in line {line}");
        }
    }
}

fn expiry(at: Option<prost_types::Timestamp>) -> String {
    at.map(|at| format!(" expires {at}")).unwrap_or_default()
}
