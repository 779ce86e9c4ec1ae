//! How the peers do a job that zset has one command for.

use anyhow::{Result, bail};

use crate::{
    host::{Product, Server},
    measure::untimed,
    wire::{Answer, Wire},
    work::Operation,
};

macro_rules! scripts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("scripts/", $name)))),*] };
}

const SCRIPTS: [(&str, &str); 4] = scripts!["rate_limit.lua", "claim.lua", "ack.lua", "around.lua"];

/// Takes from the values of a reply, without their nesting, those that all servers must agree on.
pub type Pick = fn(Vec<Answer>) -> Vec<Answer>;

#[derive(Debug, Clone, Copy)]
pub struct Equivalent {
    /// As many commands as the row's own template. The name of a script stands for its SHA-1.
    pub template: &'static str,
    pub of_zset: Pick,
    pub of_peers: Pick,
}

impl Equivalent {
    /// Loads the scripts, and gives the template with their hashes.
    pub async fn install<W: Wire>(&self, server: &Server) -> Result<String> {
        let mut template = self.template.to_owned();
        for (name, source) in SCRIPTS.iter().filter(|(name, _)| self.template.contains(name)) {
            // A word holds no space, and a tab is the same to Lua.
            let load = Operation(format!("SCRIPT LOAD {}", source.replace(' ', "\t")));
            let [Answer::BulkString(hash)] = &untimed::<W>(server, &[load]).await?[..] else {
                bail!("loading {name} gave no hash");
            };
            template = template.replace(name, str::from_utf8(hash)?);
        }
        Ok(template)
    }

    pub fn comparable(&self, product: Product, answer: &Answer) -> Answer {
        let pick = if product == Product::Zset { self.of_zset } else { self.of_peers };
        Answer::Array(pick(crate::check::values(answer)))
    }
}
