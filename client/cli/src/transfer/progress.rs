//! What the user sees of a transfer. The bars draw only if standard error is a terminal.

use std::{
    fmt::Display,
    io::{self, Write},
};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::{quoted, report};

pub fn bytes(action: &'static str, total: u64) -> ProgressBar {
    bar(action, total, "{prefix} {wide_bar} {bytes}/{total_bytes}, {eta} left")
}

/// The bar's message is for the members, as one key may hold most of them.
pub fn keys(action: &'static str, total: u64) -> ProgressBar {
    bar(action, total, "{prefix} {wide_bar} {human_pos}/{human_len} keys, {msg}")
}

fn bar(action: &'static str, total: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(total).with_style(style).with_prefix(action);
    bar.with_finish(ProgressFinish::AndClear)
}

/// Tells the user, above the bar.
pub fn note(bar: &ProgressBar, message: impl Display) {
    bar.suspend(|| report(message));
}

/// The last line of a transfer.
pub fn summary(message: impl Display) {
    // The work is done, whether or not anyone reads this.
    let _ = writeln!(io::stdout(), "{message}");
}

/// As in "1 key" and "2,000 keys".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Any bytes, quoted as redis-cli and zset-cli read them. Only the start of a long text is shown.
pub fn named(text: impl AsRef<[u8]>) -> String {
    const MAX_SHOWN_BYTES: usize = 200;
    let (text, mut name) = (text.as_ref(), Vec::new());
    quoted(&mut name, &text[..text.len().min(MAX_SHOWN_BYTES)]).expect("a Vec takes any write");
    let name = String::from_utf8_lossy(&name);
    if text.len() > MAX_SHOWN_BYTES { format!("{name}…") } else { name.into_owned() }
}
