use futures_util::future::join_all;
use zset_proto::v1::*;
use zset_test_support::stock::*;

use crate::start;

const SETS: [&str; 4] = ["a", "b", "c", "d"];
const TOKENS: i64 = 60;

/// Every write keeps two things true: the sets hold each token exactly once, and the accounts'
/// scores add up to zero.
fn write(rng: &mut fastrand::Rng) -> Command {
    let [from, to] = [(); 2].map(|()| SETS[rng.usize(..4)].to_owned());
    let pay = |key: &str, amount| {
        let (key, member) = (format!("account:{key}"), Some("balance".into()));
        ZIncrByRequest { key, member, increment: Some(amount), ..Default::default() }.into()
    };
    let mut keys = strings(&SETS);
    rng.shuffle(&mut keys);
    match rng.u8(..6) {
        0 | 1 => {
            let member = Some(rng.i64(0..TOKENS).to_string());
            SMoveRequest { source: from, destination: to, member }.into()
        }
        2 => SUnionStoreRequest { destination: "all".into(), keys, ..Default::default() }.into(),
        3 => transaction([pay(&from, -5.0), pay(&to, 5.0)]).into(),
        4 => transaction([pay(&from, -5.0), zadd("all", [entry("x", 1.0)]).into()]).into(),
        _ => transaction([
            SUnionStoreRequest {
                destination: keys[0].clone(),
                keys: keys[..2].to_vec(),
                ..Default::default()
            }
            .into(),
            DelRequest { keys: keys[1..2].to_vec() }.into(),
        ])
        .into(),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_reader_sees_half_of_a_store_a_move_or_a_transaction() {
    let (server, stub) = start().await;
    pipeline(&stub, ["a", "all"].map(|key| sadd(key, 0..TOKENS).into())).await;
    let accounts: Vec<_> = SETS.iter().map(|key| format!("account:{key}")).collect();
    pipeline(&stub, accounts.iter().map(|key| zadd(key, [entry("balance", 0.0)]).into())).await;

    let clients = (0..8).map(|seed| {
        let (address, mut accounts) = (server.address(), accounts.clone());
        tokio::spawn(async move {
            let (stub, mut rng) = (connect(&address).await, fastrand::Rng::with_seed(seed));
            for _ in 0..40 {
                if seed % 2 == 0 {
                    pipeline(&stub, (0..50).map(|_| write(&mut rng)).collect::<Vec<_>>()).await;
                    continue;
                }
                let mut keys = strings(&SETS);
                rng.shuffle(&mut keys);
                rng.shuffle(&mut accounts);
                let sum = |keys| ZUnionRequest { keys, ..Default::default() }.into();
                let all = SCardRequest { key: "all".into() }.into();
                let reads = [sum(keys), sum(accounts.clone()), all];
                let replies = pipeline(&stub, reads.into_iter().cycle().take(30)).await;
                for [tokens, balance, all] in replies.as_chunks().0.iter().cloned() {
                    let tokens = take::<ZUnionResponse>(tokens).entries;
                    assert_eq!(tokens.len() as i64, TOKENS);
                    assert!(tokens.iter().all(|token| token.score() == 1.0));
                    assert_eq!(take::<ZUnionResponse>(balance).entries, [entry("balance", 0.0)]);
                    assert_eq!(take::<SCardResponse>(all).count(), TOKENS);
                }
            }
        })
    });
    join_all(clients).await.into_iter().for_each(Result::unwrap);
}

/// These stores are computed ahead of the log. One that installed a stale result would lose
/// increments.
#[tokio::test(flavor = "multi_thread")]
async fn large_stores_lose_no_concurrent_write() {
    let (server, stub) = start().await;
    for key in ["x", "y"] {
        fill(&stub, key, 5000).await;
    }
    let clients = (0..6).map(|id| {
        let address = server.address();
        tokio::spawn(async move {
            let (mut stub, [own, other]) =
                (connect(&address).await, [["x", "y"], ["y", "x"]][id % 2]);
            for _ in 0..30 {
                if id < 2 {
                    let (destination, keys) = (own.into(), strings(&[own, other]));
                    let weights = vec![1.0, 0.0];
                    let store = ZUnionStoreRequest {
                        destination,
                        keys,
                        weights,
                        aggregate: 0,
                        ..Default::default()
                    };
                    assert_eq!(stub.z_union_store(store).await.unwrap().get_ref().count(), 5000);
                } else {
                    let increment =
                        ZAddRequest { incr: true, ..zadd(own, [entry(numbered(0).member(), 1.0)]) };
                    stub.z_add(increment).await.unwrap();
                }
            }
        })
    });
    join_all(clients).await.into_iter().for_each(Result::unwrap);
    for key in ["x", "y"] {
        let score = ZScoreRequest { key: key.into(), member: numbered(0).member };
        assert_eq!(call(&stub, score).await.score, Some(60.0));
    }
}

#[tokio::test]
async fn a_scan_gives_each_lasting_key_once_while_others_come_and_go() {
    let (server, stub) = start().await;
    let add = |key: String| sadd(&key, ["m"]).into();
    pipeline(&stub, (0..20_000).map(|id| add(format!("lasting:{id:05}")))).await;
    let other = connect(&server.address()).await;
    let churn = pipeline(&other, (0..20_000).map(|id| add(format!("new:{id}"))));
    let (_, mut keys) = tokio::join!(churn, keys(&stub));
    assert!(keys.is_sorted_by(|a, b| a < b));
    keys.retain(|key| key.starts_with("lasting:"));
    assert_eq!(keys.len(), 20_000);
}
