//! The interactive prompt.

use std::{
    io,
    path::{Path, PathBuf},
    pin::pin,
};

use rustyline::{
    CompletionType, Config, Editor, config::Behavior, error::ReadlineError, history::FileHistory,
};

use super::{
    Fault,
    completion::Completion,
    execute::Link,
    plan::{Planner, Step},
    report,
};
use crate::{Options, output::Printer, parse_line};

const MAX_HISTORY_LINES: usize = 1000;

type LineEditor = Editor<Completion, FileHistory>;

pub async fn run(
    options: &Options,
    link: &mut Link<'_>,
    printer: &mut Printer,
) -> Result<(), Fault> {
    let mut editor = editor().map_err(unreadable)?;
    let mut history = options.history_file();
    use_history(
        &mut history,
        |file| if file.exists() { editor.load_history(file) } else { Ok(()) },
    );
    if let Err(error) = link.client().await {
        report(error);
    }
    let mut planner = Planner::default();
    loop {
        let state = if planner.in_transaction() { "(TX)" } else { "" };
        let entry = match editor.readline(&format!("{}{state}> ", options.server.addr)) {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return planner.finish(),
            Err(error) => return Err(unreadable(error)),
        };
        use_history(&mut history, |file| editor.append_history(file));
        // Pasted text may hold several lines. One listener for all misses no Ctrl-C between them.
        let mut interrupted = pin!(tokio::signal::ctrl_c());
        for parsed in entry.lines().filter_map(parse_line) {
            let plan = planner.plan(parsed);
            if matches!(plan.step, Step::Quit) {
                return planner.finish();
            }
            let outcome = tokio::select! {
                biased;
                _ = &mut interrupted => Err(Fault::Cancelled),
                outcome = link.run_alone(plan, printer) => outcome,
            };
            printer.abandon_lists()?;
            printer.flush()?;
            if let Err(fault) = outcome {
                report(fault);
                break;
            }
        }
    }
}

fn editor() -> rustyline::Result<LineEditor> {
    let config = Config::builder()
        .max_history_size(MAX_HISTORY_LINES)?
        .auto_add_history(true)
        .completion_type(CompletionType::List)
        .behavior(Behavior::PreferTerm);
    let mut editor = Editor::with_config(config.build())?;
    editor.set_helper(Some(Completion));
    Ok(editor)
}

/// Gives up on the file after one complaint. The editor makes it readable by its owner only.
fn use_history(history: &mut Option<PathBuf>, action: impl FnOnce(&Path) -> rustyline::Result<()>) {
    if let Some(file) = history
        && let Err(error) = action(file)
    {
        report(format!("cannot keep the history in {}: {error}", file.display()));
        *history = None;
    }
}

fn unreadable(error: ReadlineError) -> Fault {
    Fault::Input(io::Error::other(error))
}
