use std::collections::BTreeMap;

use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::start;

/// The bound is about ten standard deviations, so chance does not fail it.
fn assert_uniform(picks: impl IntoIterator<Item = String>, members: usize) {
    let mut counts = BTreeMap::<_, f64>::new();
    picks.into_iter().for_each(|pick| *counts.entry(pick).or_default() += 1.0);
    assert_eq!(counts.len(), members);
    let (cells, expected) = (members as f64, counts.values().sum::<f64>() / members as f64);
    let chi_squared: f64 = counts.values().map(|count| (count - expected).powi(2) / expected).sum();
    assert!(chi_squared < cells + 10.0 * (2.0 * cells).sqrt(), "{chi_squared} over {members}");
}

#[tokio::test]
async fn picks_are_uniform_on_both_encodings() {
    let (_server, stub) = start().await;
    for len in [50, 300] {
        let key = len.to_string();
        call(&stub, sadd(&key, 0..len)).await;
        let pick = |count| SRandMemberRequest { key: key.clone(), count: Some(count) }.into();
        let picked = |reply| take::<SRandMemberResponse>(reply).members;

        assert_uniform(pipeline(&stub, [pick(-30_000)]).await.into_iter().flat_map(picked), len);

        let draws = pipeline(&stub, vec![pick(20); 1500]).await.into_iter().map(picked);
        let distinct = draws.flat_map(|mut members| {
            members.sort();
            members.dedup();
            assert_eq!(members.len(), 20);
            members
        });
        assert_uniform(distinct, len);

        let copy = CopyRequest { source: key.clone(), destination: "pot".into(), replace: true };
        let round = [copy.into(), SPopRequest { key: "pot".into(), count: Some(10) }.into()];
        let replies = pipeline(&stub, round.into_iter().cycle().take(4000)).await;
        let pops = replies.into_iter().skip(1).step_by(2);
        assert_uniform(pops.flat_map(|reply| take::<SPopResponse>(reply).members), len);
    }
}
