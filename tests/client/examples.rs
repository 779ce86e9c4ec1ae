//! Runs the example programs, and checks that the docs show them and what they print.

use std::{cell::RefCell, fs, path::Path};

use zset_test_support::TestServer;

thread_local! {
    static SERVER: TestServer = TestServer::start();
    static PRINTED: RefCell<String> = RefCell::default();
}

/// Takes the place of the standard macro in the programs.
macro_rules! println {
    ($($arguments:tt)*) => {{
        let line = format!($($arguments)*) + "\n";
        $crate::examples::PRINTED.with_borrow_mut(|printed| *printed += &line)
    }};
}

/// Takes the place of the crate in the programs, with a `connect` that leads to the test's server.
mod redirected {
    pub use zset_client::{Error, Guard};

    pub struct Client;

    impl Client {
        pub async fn connect(address: &str) -> Result<zset_client::Client, Error> {
            assert_eq!(address, zset_client::proto::DEFAULT_ADDRESS);
            zset_client::Client::connect(&super::SERVER.with(|server| server.address())).await
        }
    }
}

/// A test for each program, which hands its name and what it printed to `$check`.
macro_rules! programs {
    ($($name:ident => $check:ident,)+) => {
        const PROGRAMS: &[&str] = &[$(stringify!($name)),+];

        $(mod $name {
            use super::redirected as zset_client;

            include!(concat!("../../client/examples/", stringify!($name), ".rs"));

            // Stops compiling, rather than connecting elsewhere, if it gets the real `Client`.
            const _: Client = super::redirected::Client;

            #[test]
            fn runs_as_documented() {
                main().unwrap();
                super::$check(stringify!($name), &super::PRINTED.take());
            }
        })+
    };
}

programs! {
    leaderboard => check_leaderboard,
    likes => check_recipe,
    weekly_board => check_recipe,
    feed => check_recipe,
    delay_queue => check_recipe,
    limiter => check_recipe,
    mutual_follows => check_recipe,
}

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The contents of the fenced blocks in one language.
pub fn blocks<'a>(document: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = document.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn check_leaderboard(_name: &str, printed: &str) {
    assert_eq!(printed, "cy 35\nada 30\nbob 20\nada is number 2\n");
}

/// A recipe shows what its program does after connecting, and what it prints.
fn check_recipe(name: &str, printed: &str) {
    let path = format!("client/examples/{name}.rs");
    let (recipes, program) = (read("docs/recipes.md"), read(&path));
    let recipe = recipes.split("\n## ").find(|section| section.contains(&path)).unwrap();
    let body = program.lines().skip_while(|line| !line.contains("Client::connect")).skip(2);
    let body = body.take_while(|line| *line != "    Ok(())");
    let body: String = body.flat_map(|line| [line.get(4..).unwrap_or_default(), "\n"]).collect();
    assert_eq!(blocks(recipe, "rust"), [body]);
    assert_eq!(blocks(recipe, "text"), [printed]);
}

#[test]
fn every_program_and_recipe_is_run() {
    let files = fs::read_dir(Path::new(ROOT).join("client/examples")).unwrap();
    assert_eq!(files.count(), PROGRAMS.len());
    assert_eq!(blocks(&read("docs/recipes.md"), "rust").len(), PROGRAMS.len() - 1);
}

#[test]
fn the_readme_shows_the_leaderboard_program() {
    assert_eq!(blocks(&read("README.md"), "rust"), [read("client/examples/leaderboard.rs")]);
}
