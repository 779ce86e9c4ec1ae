//! What `export` writes comes back through `import` exactly.

use std::sync::Arc;

use zset_test_support::TestClock;

use crate::harness::{Cli, Outcome, finish, spawn};

const FORMATS: [&str; 2] = ["csv", "jsonl"];

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", "'", "''", "'tis", "'=a", "=1+1", "+1", "-1", "@a", "＝a", "\t=a", "\r=a", " a", "a ",
    "a,b", "a;b", "a\tb", "\"", "\"a\"", "a\nb", "a\r\nb", "a\r", "\0", "\x1b[2J", "\\", "007", "1e5",
    "inf", "NaN", "null", "member", "total", "sep=;", "\u{feff}a", "\u{fffd}", "é", "e\u{301}", "香蕉",
    "👨‍💻", "\u{2028}", "{\"a\":1}",
];

fn typed(text: &str) -> String {
    format!("\"{}\"", String::from_iter(text.bytes().map(|byte| format!("\\x{byte:02x}"))))
}

/// Fills a server by `script`, copies it through each format, and compares the replies to `probe`.
fn round_trip(script: &str, probe: &str) {
    let clock = Arc::new(TestClock::default());
    let source = Cli::start_at(&clock);
    source.feed("", script).success();
    let files = FORMATS.map(|format| source.run(&format!("export --format {format}")).success());
    let expected = source.feed("--json", probe).success();
    for (format, file) in FORMATS.into_iter().zip(files) {
        let copy = Cli::start_at(&clock);
        let imported = copy.feed(&format!("import - --format {format}"), &file);
        assert_eq!(imported.status, 0, "{imported:?}");
        assert!(copy.run(&format!("export --format {format}")).success() == file, "{format}");
        assert!(copy.ask(probe) == expected, "{format}");
    }
}

#[test]
fn any_text_comes_back_as_key_and_as_member() {
    let (mut script, mut probe) = (String::new(), "DBSIZE\nSMEMBERS s\nZRANGE z 0 -1\n".to_owned());
    for text in TEXTS.iter().map(|text| typed(text)) {
        script += &format!("SADD s {text}\nZADD z 1 {text}\n");
        if text != "\"\"" {
            script += &format!("SADD {text} {text}\n");
            probe += &format!("SMEMBERS {text}\n");
        }
    }
    round_trip(&script, &probe);
}

#[test]
fn any_score_comes_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324, 1.234, -123.456, 0.0, 1e21];
    let scores = (0..20_000).map(|_| f64::from_bits(random.u64(..))).filter(|it| !it.is_nan());
    let lines =
        scores.chain(edges).enumerate().map(|(n, score)| format!("ZADD z {score:e} m{n}\n"));
    round_trip(&String::from_iter(lines), "ZRANGE z 0 -1 WITHSCORES\nPTTL z\nDBSIZE");
}

#[test]
fn expiry_comes_back_on_small_and_large_keys() {
    let mut script =
        String::from_iter((0..15_000).map(|n| format!("ZADD z MPX {} {n} m{n}\n", n + 1)));
    script +=
        "PEXPIRE z 123456\nMPERSIST z MEMBERS 1 m7\nSADDEX s PX 1 MEX 5 MEMBERS 1 a\nSADD s b\n";
    script += "ZADD last 1 a\nPEXPIREAT last 253402300799999\nRATELIMIT api 5 1000 COST 2";
    let probe = "PTTL z\nMPTTL z MEMBERS 3 m0 m7 m14999\nPTTL s\nMPTTL s MEMBERS 2 a b\n\
                 PEXPIRETIME last\nRATELIMIT api 5 1000";
    round_trip(&script, probe);
}

#[test]
fn the_largest_names_and_many_keys_come_back() {
    let (key, member) = ("k".repeat(64 << 10), "m".repeat(1 << 20));
    let mut script =
        String::from_iter((0..20).map(|n| format!("SADD {key} {}{n:02}\n", &member[2..])));
    script.extend((0..10_000).map(|n| format!("ZADD k{n} {n} m\n")));
    round_trip(&script, &format!("SCARD {key}\nDBSIZE\nZSCORE k9999 m"));
}

#[test]
fn an_empty_server_comes_back() {
    round_trip("", "DBSIZE");
}

#[test]
fn no_cell_starts_a_formula() {
    let cli = Cli::start();
    cli.feed("", r#"ZADD =k -inf =a -2 +b 1 -c 2 @d 3 "\t=e" 4 "f;=g""#).success();
    let rows =
        ["\"'=a\",\"'-inf\"", "\"'+b\",-2", "\"'-c\",1", "\"'@d\",2", "\"'\t=e\",3", "\"f;=g\",4"];
    let rows = rows.map(|row| format!("\"'=k\",\"zset\",{row},\"\",\"\""));
    assert_eq!(Vec::from_iter(cli.run("export").success().lines().skip(1)), rows);
}

#[test]
fn the_extension_chooses_the_format_and_the_pattern_the_keys() {
    let (cli, folder) = (Cli::start(), tempfile::tempdir().unwrap());
    cli.feed("", "ZADD a1 inf m\nSADD b1 m").success();
    let mut export = cli.command(&["export", "A.JSONL", "--match", "a*"]);
    assert_eq!(finish(export.current_dir(&folder)).success(), "Exported 1 key with 1 member.\n");
    assert_eq!(
        std::fs::read_to_string(folder.path().join("A.JSONL")).unwrap(),
        "{\"key\":\"a1\",\"type\":\"zset\",\"member\":\"m\",\"score\":\"inf\"}\n"
    );
}

#[test]
fn a_closed_pipe_ends_quietly_but_not_as_a_success() {
    let cli = Cli::start();
    cli.fill("big", 20_000);
    let (mut child, _input) = spawn(cli.command(&["export"]));
    drop(child.stdout.take());
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((outcome.status, &*outcome.stderr), (141, ""));
}
