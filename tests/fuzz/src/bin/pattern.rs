//! A MATCH pattern, a line break, and a member to match it against.

#![no_main]

use std::sync::LazyLock;

use zset_fuzz::NOW;
use zset_proto::v1::*;
use zset_server::{fuzzing::Data, limits::MAX_PATTERN_BYTES};

static DATA: LazyLock<Data> = LazyLock::new(Data::default);

fn matches(pattern: &str) -> bool {
    let scan = SScanRequest { key: "s".into(), pattern: Some(pattern.into()) };
    matches!(DATA.run(&scan.into(), NOW).kind, Some(reply::Kind::Sscan(it)) if !it.members.is_empty())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((pattern, member)) = input.split_once('\n') else { return };
    DATA.run(&DelRequest { keys: vec!["s".into()] }.into(), NOW);
    let add = SAddRequest { key: "s".into(), members: vec![member.into()], ..Default::default() };
    DATA.run(&add.into(), NOW);

    if matches(pattern) && pattern.len() < MAX_PATTERN_BYTES {
        assert!(matches(&format!("*{pattern}")));
    }
    let quoted: String = member.chars().flat_map(|it| ['\\', it]).collect();
    assert!(quoted.len() > MAX_PATTERN_BYTES || matches(&quoted));
});
