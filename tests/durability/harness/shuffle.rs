//! Random commands on a few keys, so that they meet. Some fail, as on the wrong type.

use fastrand::{bool, i64, usize};
use zset_proto::v1::*;
use zset_test_support::stock::*;

pub const MEMBERS: usize = 40;

pub struct Shuffle {
    pub keys: usize,
}

impl Shuffle {
    /// Sorted sets `z0`… and sets `s0`…, each with all members.
    pub async fn fill(&self, stub: &Stub) {
        let fills = (0..self.keys).flat_map(|key| {
            let entries = (0..MEMBERS).map(|at| entry(member(at), at as f64));
            let set = sadd(&format!("s{key}"), (0..MEMBERS).map(member));
            [zadd(&format!("z{key}"), entries).into(), set.into()]
        });
        pipeline(stub, fills).await;
    }

    pub async fn run(&self, stub: &Stub, count: usize) {
        pipeline(stub, (0..count).map(|_| self.command())).await;
    }

    pub fn zset(&self) -> String {
        self.key('z', 's')
    }

    fn set(&self) -> String {
        self.key('s', 'z')
    }

    fn key(&self, usual: char, rare: char) -> String {
        format!("{}{}", if usize(..50) == 0 { rare } else { usual }, usize(..self.keys))
    }

    fn command(&self) -> Command {
        if usize(..8) > 0 {
            return self.simple();
        }
        let guard = Guard {
            key: self.zset(),
            condition: Some(guard::Condition::MemberAbsent(member(usize(..MEMBERS)))),
        };
        let commands = (0..usize(1..5)).map(|_| self.simple());
        TransactionRequest { guards: vec![guard], ..transaction(commands) }.into()
    }

    fn simple(&self) -> Command {
        let members = || (0..usize(1..16)).map(|_| member(usize(..MEMBERS)));
        let entries = || members().map(|member| entry(member, i64(-9..9) as f64 / 7.0));
        let (z, s, count) = (self.zset(), self.set(), Some(i64(1..4)));
        let (zsets, sets) = (vec![self.zset(), self.set()], vec![self.set(), self.set()]);
        let (any, other) =
            if bool() { (self.zset(), self.zset()) } else { (self.set(), self.set()) };
        match usize(..32) {
            0..=3 => ZAddRequest { gt: bool(), ..zadd(&z, entries()) }.into(),
            4..=7 => sadd(&s, members()).into(),
            8 => ZAddRequest { incr: true, ..zadd(&z, entries().take(1)) }.into(),
            9 | 10 => SPopRequest { key: s, count }.into(),
            11 => ZPopMaxRequest { key: z, count }.into(),
            12 => ZRemRequest { key: z, members: members().collect() }.into(),
            13 => {
                SMoveRequest { source: s, destination: self.set(), member: members().next() }.into()
            }
            14 => ZUnionStoreRequest {
                destination: z,
                keys: zsets,
                weights: vec![0.3, 0.7],
                ..Default::default()
            }
            .into(),
            15 => SDiffStoreRequest { destination: s, keys: sets, ..Default::default() }.into(),
            16 => RenameRequest { source: any, destination: other, nx: bool() }.into(),
            17 => CopyRequest { source: any, destination: other, replace: bool() }.into(),
            18 => DelRequest { keys: vec![any] }.into(),
            19 | 20 => expire(&any, i64(0..200)).into(),
            21 => PersistRequest { key: any }.into(),
            22 | 23 => {
                let when = Some(expire_members_request::When::Ttl(duration(i64(0..200))));
                ExpireMembersRequest {
                    key: any,
                    members: members().collect(),
                    when,
                    ..Default::default()
                }
                .into()
            }
            24 => PersistMembersRequest { key: any, members: members().collect() }.into(),
            25 => ZAddRequest {
                cap: Some(z_add_request::Cap::KeepHighest(i64(5..30))),
                member_ttl: Some(duration(i64(1..200))),
                ..zadd(&z, entries())
            }
            .into(),
            26 => ZScheduleRequest { key: z, members: members().collect(), ..Default::default() }
                .into(),
            27 => ZClaimRequest { key: z, count, lease: Some(duration(i64(1..50))), wait: None }
                .into(),
            28 => {
                let by = Some(z_move_request::By::Side(Side::Min.into()));
                ZMoveRequest { source: z, destination: self.zset(), by, count }.into()
            }
            29 => {
                let (key, window) = (format!("limiter{}", usize(..2)), Some(duration(60)));
                RateLimitRequest { key, limit: Some(6), window, cost: count }.into()
            }
            // Reads are not logged, so they must draw nothing that a write depends on.
            30 => SRandMemberRequest { key: s, count }.into(),
            _ => ZScanRequest { key: z, pattern: None }.into(),
        }
    }
}

fn member(number: usize) -> String {
    format!("member-{number:02}")
}
