//! Files as people and their programs write them: read rightly, or refused with line and cause.

use crate::harness::Cli;

/// Imports `file` into the key `k`, and returns its entries and the remarks.
fn read(cli: &Cli, flags: &str, file: impl AsRef<[u8]>) -> (String, String) {
    let outcome = cli.feed(&format!("import - --replace --key k {flags}"), &file);
    assert_eq!(outcome.status, 0, "{:?}: {outcome:?}", String::from_utf8_lossy(file.as_ref()));
    (cli.ask("ZRANGE k 0 -1 WITHSCORES").trim_end().to_owned(), outcome.stderr)
}

#[test]
fn saved_files_read_like_clean_ones() {
    let (cli, clean) = (Cli::start(), "member,score\nZoë,1234.5\nbo,-2\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(
            format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(order),
        )
    };
    let expected = (r#"["bo","-2","Zoë","1234.5"]"#.to_owned(), String::new());
    for file in [
        clean,
        "Zoë,1234.5\nbo,-2",
        "\u{feff}member,score\r\nZoë,1234.5\r\nbo,-2\r\n",
        "member,score\rZoë,1234.5\rbo,-2\r",
        "\n\"Score \",\"MEMBER\",\n\"1,234.5\",\"Zoë\",\n,,\n  \n−2,bo,\n,,\n",
        "member, score\nZoë, 1.2345E+3\nbo, -2.0\n",
        "score, member\n1234.5, Zoë\n-2, bo\n",
        "Member;Score\nZoë;1.234,5\nbo;-2\n",
        "Zoë;1234,5\nbo;-2,000\n",
        "Zoë\t1\u{a0}234,5\nbo\t-2\n",
        "sep=|\r\nmember|score\r\nZoë|1'234.5\r\nbo|-2\r\n",
        "sep=;\nZoë;1234.5\nbo;-2\nbo;-2\n",
        "\u{feff}{\"Score\":1234.5,\"member\":\"Zo\\u00eb\"}\r\n\r\n{\"member\":\"bo\",\"score\":\"-2\"}",
    ] {
        assert_eq!(read(&cli, "", file), expected, "{file:?}");
    }
    assert_eq!(read(&cli, "", utf16(u16::to_le_bytes)), expected);
    assert_eq!(read(&cli, "", utf16(u16::to_be_bytes)), expected);
    assert_eq!(read(&cli, "--encoding windows-1252", b"Zo\xeb,1234.5\nbo,-2"), expected);
}

#[test]
fn what_is_skipped_or_assumed_is_said() {
    let cli = Cli::start();
    for (file, member, remark) in [
        ("Cup, 2030\n\nid;member;score\n7;a;1", "a", "line 1: what stands above the header"),
        ("Cup\n\nmember,town,score\na,Oslo,1", "a", "line 3: the column \"town\" was ignored"),
        ("Cup\nPlayer,Points\na,1", "a", "line 2: \"Points\" was read as the heading score"),
        ("member,score\na ,1", "a ", "line 2: the spaces around a member were kept"),
        ("Total,1", "Total", "line 1: this may be a row of totals"),
        ("{\"member\":12345678901234567890,\"score\":1,\"x\":[]}", "12345678901234567890", "\"x\""),
    ] {
        let (entries, remarks) = read(&cli, "", file);
        assert_eq!(entries, format!("[\"{member}\",\"1\"]"));
        assert!(remarks.contains(remark), "{file:?}: {remarks}");
    }
}

#[test]
fn keys_that_look_alike_stay_apart_with_a_remark() {
    let outcome = Cli::start().feed("import -", "key,member\ncup,a\nCup,b\n");
    assert_eq!(outcome.stdout, "Imported 2 keys with 2 members.\n");
    assert_eq!(outcome.stderr, "zset-cli: the keys \"Cup\" and \"cup\" are kept apart\n");
}

#[test]
fn a_doubtful_number_is_settled_by_the_flag_or_by_another_number() {
    let cli = Cli::start();
    for (flags, file, score) in [
        ("", "a,1.234", "1.234"),
        ("--decimal comma", "a;1.234", "1234"),
        ("--decimal point", "a;1.234", "1.234"),
        ("--decimal point", "a,\"1,234\"", "1234"),
        ("", "a;1,234\nb;0,5", "1.234"),
        ("", "a;1.234\nb;0.125", "1.234"),
        ("", "a;1.234\nb;2.000,5", "1234"),
        ("", "a,\"1,234\"\nb,\"2,000,000\"", "1234"),
    ] {
        read(&cli, flags, file);
        assert_eq!(cli.run("zscore k a").success().trim_end(), score, "{flags} {file:?}");
    }
}

#[test]
fn a_member_may_be_called_member_and_a_column_alone_is_a_set() {
    let cli = Cli::start();
    assert_eq!(read(&cli, "", "a,1\nmember,2").0, r#"["a","1","member","2"]"#);
    read(&cli, "", "member\nb\n\n'\nmember\n");
    assert_eq!(cli.ask("SMEMBERS k"), "[\"\",\"b\",\"member\"]\n");
}

#[track_caller]
fn refused(cli: &Cli, flags: &str, file: impl AsRef<[u8]>, cause: &str) {
    let outcome = cli.feed(&format!("import - {flags}"), file);
    assert!(outcome.status == 1 && outcome.stderr.contains(cause), "{cause}: {outcome:?}");
    assert_eq!(cli.ask("DBSIZE"), "0\n");
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    let cli = Cli::start();
    for (file, cause) in [
        ("", "it is empty"),
        ("a;1\nb;1.234", "line 2: the score \"1.234\" is 1.234 with --decimal point and 1234 with"),
        ("a,1.5\nb,\"1,234\"", "line 2: the score \"1,234\" is 1234 with --decimal point"),
        ("a;1.5\nb;2,5", "line 2: the score \"2,5\" does not fit the decimal mark '.'"),
        ("a,1\r\n\r\n\"b\r\nc\",2\r\nd,NaN\r\n", "line 5: the score \"NaN\" is not a number"),
        ("a,1\r\rb,1e999", "line 3: the score \"1e999\""),
        ("a,n/a\nb,1", "line 1: the score \"n/a\""),
        ("a;1\nb;é,234", "line 2: the score \"é,234\""),
        ("a;1\nb;12.34,5", "line 2: the score \"12.34,5\""),
        ("a,1\nb,", "line 2: the score is missing"),
        ("a,1\n,2", "line 2: the member is missing"),
        ("a,1\nb", "line 2: the row ends after 1 of 2 columns"),
        ("a,1\nb,1,5", "line 2: the row has 3 cells for 2 columns"),
        ("a,1\n\"b,2\nc,3\n", "line 2: a quote is not closed"),
        ("score,member\n1,\"b\n2,c\n", "line 2: a quote is not closed"),
        ("score, member\n1, \"b\"", "line 2: a space stands between a separator and a quote"),
        ("a,1\nb,2\na,3", "line 3: the member \"a\" has another score or expiry above"),
        ("a,1\nmember,score\nz,2", "line 1: this row has a score, but stands above the header"),
        ("member,points,town\na,1,Oslo", "line 2: the score is missing"),
        ("member,score,Score\na,1,2", "two columns named score"),
        ("a,1,2\nb,3,4", "neither a header with a column named member, nor just two columns"),
        ("key,member\nx,a", "line 2: the row names its key"),
        ("type,member\nlist,a", "line 2: the type \"list\" is neither zset nor set"),
        ("type,member,score\nset,a,1", "line 2: the member of a set cannot have a score"),
        (
            "type,member,score\nset,a,\nzset,b,1",
            "line 3: the key \"k\" is a zset here and a set above",
        ),
        ("member,key expires\na,2040-01-02 03:04:05", "line 2: the expiry \"2040-01-02 03:04:05\""),
        ("member,key expires\na,2040-01-02", "is not a time with its zone"),
        (
            "member,key_expires\na,2040-01-01T00:00:00Z\nb,2041-01-01T00:00:00Z",
            "line 3: the key \"k\" has another expiry above",
        ),
    ] {
        refused(&cli, "--key k", file, cause);
    }
    refused(&cli, "", "a,1", "line 1: the key is missing; --key");
    refused(&cli, "--key k", b"a,1\nZo\xeb,2", "line 2: the text is not UTF-8");
    refused(&cli, "--key k --encoding utf-8", b"Zo\xeb,2", "line 1: the text is not UTF-8");
    refused(
        &cli,
        "--key k --encoding gbk",
        b"a\xff,2",
        "line 1: the text is not in the --encoding",
    );
    refused(&cli, "--key k", b"a\0,\x001\0", "the text is not UTF-8");
    refused(&cli, "--key k --decimal comma", "a;1.5", "line 1: the score \"1.5\" does not fit");
    refused(&cli, "--key k --hex", "a,1", "--match and --hex are for Redis");
}

#[test]
fn bad_json_is_refused_with_its_line() {
    let cli = Cli::start();
    for (line, cause) in [
        (
            r#"{"key":"k","member":"b",}"#,
            "each line must be one JSON object: trailing comma at column",
        ),
        (r#"[{"key":"k","member":"b"}]"#, "each line must be one JSON object"),
        (r#"{"key":"","member":"b"}"#, "the key is empty"),
        (r#"{"key":"k"}"#, "the member is missing"),
        (r#"{"key":"k","member":true}"#, "the member is neither text nor a number"),
        (r#"{"key":"k","member":"\ud800"}"#, "each line must be one JSON object"),
        (r#"{"key":"z","member":"b","score":null}"#, "the score is missing"),
        (r#"{"key":"z","member":"b","points":1}"#, "the score is missing"),
    ] {
        let file = format!("{{\"key\":\"k\",\"member\":\"a\"}}\n\n{line}\n");
        refused(&cli, "", file, &format!("line 3: {cause}"));
    }
}

#[test]
fn a_fault_at_the_end_of_a_long_file_stops_all_of_it() {
    let cli = Cli::start();
    let rows = String::from_iter((0..30_000).map(|n| format!("k{n},m\n")));
    let (key, member) = ("k".repeat((64 << 10) + 1), "m".repeat((1 << 20) + 1));
    refused(&cli, "", format!("key,member\n{rows}{key},m"), "line 30002: the key has 65537 bytes");
    refused(&cli, "", format!("key,member\n{rows}k,{member}"), "the member has 1048577 bytes");
}
