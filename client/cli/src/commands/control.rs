//! Commands that are no `Command` of the schema: the parts of a transaction, INFO and help.

use std::fmt::Write;

use zset_proto::v1::{self, Comparison, guard::Condition};

use super::{Parsed, Request, table};
use crate::{
    Shape,
    syntax::{Arguments, ParseError, Result},
};

const COMPARISONS: &[(&str, Comparison)] = &[
    ("EQ", Comparison::Eq),
    ("NE", Comparison::Ne),
    ("LT", Comparison::Lt),
    ("LE", Comparison::Le),
    ("GT", Comparison::Gt),
    ("GE", Comparison::Ge),
];

pub fn local(request: Request) -> Result<Parsed> {
    Ok(Parsed { request, shape: Shape::Plain })
}

pub fn guard(args: &mut Arguments) -> Result<Parsed> {
    type Reader = fn(&mut Arguments) -> Result<Condition>;
    const CONDITIONS: &[(&str, Reader)] = &[
        ("EXISTS", |_| Ok(Condition::Exists(true))),
        ("MISSING", |_| Ok(Condition::Exists(false))),
        ("HAS", |args| Ok(Condition::MemberPresent(args.text()?))),
        ("LACKS", |args| Ok(Condition::MemberAbsent(args.text()?))),
        ("SCORE", |args| {
            let (member, comparison) = (Some(args.text()?), args.one_of(COMPARISONS)?.into());
            Ok(Condition::Score(v1::ScoreGuard { member, comparison, value: Some(args.float()?) }))
        }),
        ("CLAIM", |args| {
            let (member, token) = (Some(args.text()?), Some(args.text()?));
            Ok(Condition::Claim(v1::Claim { member, token, ..Default::default() }))
        }),
        ("CARD", |args| {
            let (comparison, value) = (args.one_of(COMPARISONS)?.into(), Some(args.integer()?));
            Ok(Condition::Cardinality(v1::CardinalityGuard { comparison, value }))
        }),
    ];
    let (key, read) = (args.text()?, args.one_of(CONDITIONS)?);
    local(Request::Guard(v1::Guard { key, condition: Some(read(args)?) }))
}

pub fn info(args: &mut Arguments) -> Result<Parsed> {
    local(Request::Info(args.optional(Arguments::word)?.unwrap_or_default().to_ascii_lowercase()))
}

pub fn help(args: &mut Arguments) -> Result<Parsed> {
    let Some(name) = args.optional(Arguments::word)? else {
        return local(Request::Help(overview()));
    };
    let spec = table::find(name).ok_or_else(|| ParseError::unknown_command(name))?;
    // So that `HELP OBJECT ENCODING` works too.
    args.keyword(spec.syntax.split(' ').next().unwrap_or_default());
    let usage = format!("{} {}", spec.name, spec.syntax);
    local(Request::Help(format!("{}\n  {}", usage.trim_end(), spec.summary)))
}

fn overview() -> String {
    let mut text = String::new();
    for (title, specs) in table::GROUPS {
        let _ = writeln!(text, "{title}");
        for spec in *specs {
            let _ = writeln!(text, "  {:18}{}", spec.name, spec.summary);
        }
        text.push('\n');
    }
    text + "HELP COMMAND shows a command's arguments. For backup, export, import and cluster, see zset-cli --help."
}
