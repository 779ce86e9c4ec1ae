//! What ranges can say here and cannot in Redis's syntax.

use zset_proto::v1::{z_range_request::By, *};
use zset_test_support::stock::*;

use crate::start;

async fn members(stub: &Stub, request: ZRangeRequest) -> Vec<String> {
    call(stub, request).await.entries.iter().map(|entry| entry.member().to_owned()).collect()
}

#[tokio::test]
async fn a_prefix_finds_every_continuation_within_any_bounds() {
    let (_server, stub) = start().await;
    let words = ["te", "tea", "team", "tea茶", "tea\u{10FFFF}!", "teb"];
    call(&stub, zadd("equal", words.map(|word| entry(word, 0.0)))).await;
    call(&stub, zadd("mixed", words.iter().zip(0..).map(|(word, at)| entry(word, at.into()))))
        .await;
    let tea = LexRange { prefix: Some("tea".into()), ..Default::default() };
    let cases = [
        (tea.clone(), &words[1..5]),
        (LexRange { min: Some("tea".into()), min_exclusive: true, ..tea.clone() }, &words[2..5]),
        (LexRange { min: Some("a".into()), max: Some("team".into()), ..tea.clone() }, &words[1..3]),
        (LexRange { min: Some("u".into()), max: Some("z".into()), ..tea.clone() }, &[]),
    ];
    for key in ["equal", "mixed"] {
        for (range, expected) in &cases {
            let by = Some(By::ByLex(range.clone()));
            assert_eq!(members(&stub, ZRangeRequest { by, ..zrange(key) }).await, *expected);
        }
        let removal = ZRemRangeByLexRequest { key: key.into(), range: Some(tea.clone()) };
        assert_eq!(call(&stub, removal).await.count(), 4);
        assert_eq!(members(&stub, zrange(key)).await, ["te", "teb"]);
    }
}

#[tokio::test]
async fn a_lex_range_over_unequal_scores_is_every_member_within_it() {
    let (_server, stub) = start().await;
    let all: Vec<_> = (0..20_000).map(|at| entry(at * 7919 % 20_000, at.into())).collect();
    call(&stub, zadd("z", all.clone())).await;
    let range = LexRange { prefix: Some("12".into()), ..Default::default() };
    let within: Vec<_> = all.into_iter().filter(|entry| entry.member().starts_with("12")).collect();

    let count = ZLexCountRequest { key: "z".into(), range: Some(range.clone()) };
    assert_eq!(call(&stub, count).await.count(), within.len() as i64);
    let by = Some(z_range_store_request::By::ByLex(range));
    let (destination, source, limit) = ("top".into(), "z".into(), Some(50));
    call(
        &stub,
        ZRangeStoreRequest {
            destination,
            source,
            by,
            rev: true,
            offset: 3,
            limit,
            ..Default::default()
        },
    )
    .await;
    assert_eq!(entries(&stub, "top").await, within[within.len() - 53..within.len() - 3]);
}

#[tokio::test]
async fn offset_and_limit_page_through_a_rank_range() {
    let (_server, stub) = start().await;
    fill(&stub, "z", 1000).await;
    let by = Some(By::ByRank(RankRange { start: Some(10), stop: None }));
    let page = ZRangeRequest { by, rev: true, offset: 5, limit: Some(2), ..zrange("z") };
    assert_eq!(call(&stub, page.clone()).await.entries, [numbered(984), numbered(983)]);
    assert_eq!(call(&stub, ZRangeRequest { limit: Some(0), ..page.clone() }).await.entries, []);
    assert_eq!(call(&stub, ZRangeRequest { offset: i64::MAX, ..page }).await.entries, []);

    let by = Some(By::ByRank(RankRange { start: Some(i64::MIN), stop: Some(i64::MAX) }));
    assert_eq!(call(&stub, ZRangeRequest { by, ..zrange("z") }).await.entries.len(), 1000);
}

#[tokio::test]
async fn patterns_longer_than_a_machine_word_match_exactly() {
    let (_server, stub) = start().await;
    for len in [63, 64, 65, 128, 500] {
        let (key, run) = (len.to_string(), "a".repeat(len));
        let members = [format!("{}b", &run[1..]), format!("{run}b"), format!("x{run}xb"), run];
        call(&stub, sadd(&key, &members)).await;
        let scan = SScanRequest { key, pattern: Some(format!("{}*b", "*a".repeat(len))) };
        assert_eq!(call(&stub, scan).await.members, members[1..3]);
    }
}
