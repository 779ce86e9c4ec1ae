//! Completes command names and keywords at the prompt, from the table of commands.

use rustyline::{
    Context, Helper, completion::Completer, highlight::Highlighter, hint::Hinter,
    validate::Validator,
};

use crate::commands::table;

pub struct Completion;

impl Completer for Completion {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind([' ', '\t', '\n']).map_or(0, |space| space + 1);
        Ok((start, candidates(&line[..start], &line[start..cursor])))
    }
}

impl Hinter for Completion {
    type Hint = String;
}
impl Highlighter for Completion {}
impl Validator for Completion {}
impl Helper for Completion {}

/// The words that can follow `before` and start with `partial`, in the letter case of `partial`.
fn candidates(before: &str, partial: &str) -> Vec<String> {
    let mut words: Vec<&str> = match before.split_ascii_whitespace().next().map(table::find) {
        Some(None) => Vec::new(),
        Some(Some(spec)) if spec.name != "HELP" => {
            spec.syntax.split(|c: char| !c.is_ascii_uppercase()).collect()
        }
        _ => table::all().map(|spec| spec.name).collect(),
    };
    let prefix = partial.to_ascii_uppercase();
    words.retain(|word| !word.is_empty() && word.starts_with(&prefix));
    words.sort_unstable();
    words.dedup();
    let recase = if partial == prefix { str::to_owned } else { str::to_ascii_lowercase };
    words.into_iter().map(recase).collect()
}

#[cfg(test)]
mod tests {
    use super::candidates;

    #[test]
    fn completes_names_in_the_case_that_was_typed() {
        assert_eq!(candidates("", "zpop"), ["zpopmax", "zpopmin"]);
        assert_eq!(candidates("help ", "BZM"), ["BZMOVE", "BZMPOP"]);
    }

    #[test]
    fn completes_only_the_keywords_of_the_command() {
        assert_eq!(candidates("zrange k 0 1 ", "by"), ["bylex", "byscore"]);
        assert_eq!(candidates("ZMPOP 1 k ", ""), ["COUNT", "MAX", "MIN"]);
        assert!(candidates("zcard ", "w").is_empty());
        assert!(candidates("nonsense ", "").is_empty());
    }
}
