//! Transactions that each lease a job, pass a limiter and add a member that expires. What their
//! replies said must still hold after a restart.

use prost_types::Timestamp;
use zset_proto::v1::*;
use zset_test_support::stock::*;

/// Nothing falls due during a test.
const DAY: i64 = 24 * 3600 * 1000;
const LIMIT: i64 = 1 << 40;

#[derive(Default)]
pub struct Worker {
    /// Steps that are known to have run.
    steps: i64,
    /// The claims received since the last restart.
    claims: Vec<Claim>,
    /// When the member of each acknowledged step expires.
    expiries: Vec<(String, Option<Timestamp>)>,
}

impl Worker {
    pub async fn step(&mut self, stub: &Stub) -> Result<(), tonic::Status> {
        let members = vec![format!("job {}", self.steps + 1)];
        let request = transaction([
            ZScheduleRequest {
                key: "queue".into(),
                members: members.clone(),
                ..Default::default()
            }
            .into(),
            claim().into(),
            limit(1).into(),
            SAddRequest { member_ttl: Some(duration(DAY)), ..sadd("seen", &members) }.into(),
            MemberTtlRequest { key: "seen".into(), members: members.clone() }.into(),
        ]);
        let replies = stub.clone().transaction(request).await?.into_inner().replies;
        let [_, claimed, limited, _, ttl] = replies.try_into().unwrap();
        self.steps += 1;

        let [claim] = take::<ZClaimResponse>(claimed).claims.try_into().unwrap();
        assert_eq!((claim.member(), claim.attempts()), (&*members[0], 1), "a lease was lost");
        assert_eq!(take::<RateLimitResponse>(limited).remaining(), LIMIT - self.steps);
        self.expiries.push((claim.member().into(), take::<MemberTtlResponse>(ttl).expiries[0].at));
        self.claims.push(claim);
        Ok(())
    }

    pub async fn resume(&mut self, stub: &Stub) {
        let steps = LIMIT - call(stub, limit(0)).await.remaining();
        assert!(
            (self.steps..=self.steps + 1).contains(&steps),
            "{steps} calls, not {}",
            self.steps
        );
        assert_eq!(call(stub, SCardRequest { key: "seen".into() }).await.count(), steps);
        self.steps = steps;

        let claims = std::mem::take(&mut self.claims);
        if claims.is_empty() {
            return;
        }
        let (members, expiries): (_, Vec<_>) = self.expiries.iter().cloned().unzip();
        let found = call(stub, MemberTtlRequest { key: "seen".into(), members }).await.expiries;
        assert!(found.iter().map(|expiry| expiry.at).eq(expiries), "an expiry has changed");

        // Each token still holds its job, and the job its count of attempts.
        let (key, last) = ("queue".to_owned(), claims[claims.len() - 1..].to_vec());
        let released = ZReleaseRequest { key: key.clone(), claims: last, delay: None };
        assert_eq!(call(stub, released).await.count(), 1);
        let again = call(stub, claim()).await.claims;
        assert_eq!(again[0].attempts(), 2);
        let held = claims.len() as i64;
        assert_eq!(
            call(stub, ZAckRequest { key, claims: [claims, again].concat() }).await.count(),
            held
        );
    }
}

fn claim() -> ZClaimRequest {
    ZClaimRequest { key: "queue".into(), count: Some(2), lease: Some(duration(DAY)), wait: None }
}

fn limit(cost: i64) -> RateLimitRequest {
    let (limit, window) = (Some(LIMIT), Some(duration(DAY)));
    RateLimitRequest { key: "limiter".into(), limit, window, cost: Some(cost) }
}
