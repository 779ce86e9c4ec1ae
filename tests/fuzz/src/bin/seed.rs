//! `seed CASES CORPUS` makes the fuzzers' first inputs from the command scripts in CASES.

use std::{env, fs, io, path::PathBuf};

// The instrumented code calls into it.
use libfuzzer_sys as _;
use prost::Message;
use zset_cli::Request;
use zset_fuzz::{
    NOW,
    files::{LogEntry, log_of},
};
use zset_proto::v1::{Command, PipelineRequest, TransactionRequest};
use zset_server::fuzzing::{Data, is_well_formed};

const COMMANDS_A_SEED: usize = 12;
const PATTERNS: [&str; 4] = ["a*b?\naxxbc", "[^a-c\\]]*\n茶", "\\*[\n*", "*a*a*b\naaaaaa"];

fn main() -> io::Result<()> {
    let [cases, corpus] = [1, 2].map(|at| PathBuf::from(env::args().nth(at).expect("two folders")));
    let keep = |target: &str, bytes: &[u8]| {
        fs::create_dir_all(corpus.join(target))?;
        fs::write(corpus.join(target).join(format!("{:08x}", crc32fast::hash(bytes))), bytes)
    };
    PATTERNS.iter().try_for_each(|pattern| keep("pattern", pattern.as_bytes()))?;
    for case in fs::read_dir(cases)? {
        let script = fs::read_to_string(case?.path())?;
        let lines: Vec<_> = script.lines().filter(|line| !line.starts_with([' ', '#'])).collect();
        lines.iter().try_for_each(|line| keep("cli", line.as_bytes()))?;
        for commands in commands_of(&lines).chunks(COMMANDS_A_SEED) {
            keep("commands", &PipelineRequest { commands: commands.into() }.encode_to_vec())?;
            let entry = |some: &[Command]| LogEntry { rules: 1, now: NOW, commands: some.into() };
            keep("log", &log_of(commands.chunks(4).map(entry)))?;
            let data = Data::default();
            commands.iter().for_each(|command| _ = data.run(command, NOW));
            keep("snapshot", &data.snapshot())?;
        }
    }
    Ok(())
}

fn commands_of(lines: &[&str]) -> Vec<Command> {
    let (mut commands, mut open) = (Vec::new(), None::<TransactionRequest>);
    for parsed in lines.iter().filter_map(|line| zset_cli::parse_line(line)?.ok()) {
        match (parsed.request, &mut open) {
            (Request::Multi, _) => open = Some(TransactionRequest::default()),
            (Request::Exec | Request::Discard, _) => commands.extend(open.take().map(Into::into)),
            (Request::Guard(guard), Some(open)) => open.guards.push(guard),
            (Request::Command(command), Some(open)) => open.commands.push(command),
            (Request::Command(command), None) => commands.push(command),
            (Request::Blocking(blocking), None) => commands.push(blocking.at_once()),
            _ => {}
        }
    }
    commands.retain(is_well_formed);
    commands
}
