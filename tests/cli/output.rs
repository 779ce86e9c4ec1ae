//! The three forms of output. Apart from the wording of errors, the expected text is redis-cli's.

use crate::harness::Cli;

const SCRIPT: &str = r#"
ZADD z 1 a 2.5 "b \"c\"\n"
ZMSCORE z a none
ZRANGE none 0 -1
ZSCAN none 0
TYPE z
ZMPOP 1 z MIN COUNT 2
EXEC
"#;

#[test]
fn piped_output_is_raw() {
    let expected = "2\n1\n\n\n0\n\nzset\nz\na\n1\nb \"c\"\n\n2.5\nERR EXEC without MULTI\n\n";
    assert_eq!(Cli::start().feed("", SCRIPT).stdout, expected);
    assert_eq!(Cli::start().feed("--raw", SCRIPT).stdout, expected);
}

#[test]
fn no_raw_numbers_and_quotes() {
    let expected = r#"(integer) 2
1) "1"
2) (nil)
(empty array)
1) "0"
2) (empty array)
zset
1) "z"
2) 1) 1) "a"
      2) "1"
   2) 1) "b \"c\"\n"
      2) "2.5"
(error) ERR EXEC without MULTI
"#;
    assert_eq!(Cli::start().feed("--no-raw", SCRIPT).stdout, expected);
}

#[test]
fn numbers_line_up() {
    let cli = Cli::start();
    cli.fill("z", 10);
    let printed = cli.run("--no-raw zmpop 1 z min count 10").success();
    assert!(printed.starts_with("1) \"z\"\n2)  1) 1) \"m0\"\n       2) \"0\"\n"), "{printed}");
    assert!(printed.ends_with("\n   10) 1) \"m9\"\n       2) \"9\"\n"), "{printed}");
}

#[test]
fn quoted_text_is_readable_and_can_be_typed_back() {
    let quoted = r#""é茶 \a\b\t\r\x00\x1b[2J\x7f\xc2\x9b\xe2\x80\xae\\""#;
    assert_eq!(Cli::start().feed("--no-raw", format!("PING {quoted}")).success().trim(), quoted);
}

#[test]
fn a_reply_of_many_chunks_prints_as_one() {
    const MEMBERS: usize = 30_000;
    let cli = Cli::start();
    cli.fill("big", MEMBERS);
    let items = || (0..MEMBERS).flat_map(|n| [format!("m{n}"), n.to_string()]);
    let json = format!("[\"{}\"]", Vec::from_iter(items()).join("\",\""));
    let raw = Vec::from_iter(items()).join("\n");

    let script = "ZRANGE big 0 -1 WITHSCORES\nZSCAN big 0\nPING";
    assert!(cli.feed("--json", script).success() == format!("{json}\n[\"0\",{json}]\n\"PONG\"\n"));
    assert!(cli.feed("", script).success() == format!("{raw}\n0\n{raw}\nPONG\n"));

    let numbered = cli.run("--no-raw zrange big 0 -1 withscores").success();
    let expected = items().zip(1..).map(|(item, number)| format!("{number}) \"{item}\""));
    assert!(numbered.lines().map(str::trim_start).eq(expected));
}
