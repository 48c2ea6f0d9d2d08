//! Why a repository cannot be used, and what would help.

use std::fmt;

use itertools::Itertools;

pub const REMOVE: &str = "mend or remove that entry in the base";
const ADD_KEY: &str = "add the repository's current key to the base, or remove that entry";

/// What apt prints for a fault that is the repository's own, how we put it, and the remedy.
const LASTING: [(&str, &str, &str); 9] = [
    ("NO_PUBKEY", "the base lacks the key that it is signed with", ADD_KEY),
    ("EXPKEYSIG", "the base's copy of its key has expired", ADD_KEY),
    ("REVKEYSIG", "its key is revoked", ADD_KEY),
    ("BADSIG", "its signature does not match", REMOVE),
    ("signatures were invalid", "its signature is invalid or too weak", REMOVE),
    ("is not signed", "it has no signature that apt can check", REMOVE),
    ("is expired", "its Release file has expired", "remove that entry, or give it `check-valid-until=no`"),
    ("weak security information", "its Release file has no SHA-256", REMOVE),
    ("Conflicting values set", "its entries have conflicting options", REMOVE),
];

#[derive(Debug)]
pub struct Fault {
    pub what: String,
    /// None for an outage, and whatever else is not known to be the repository's own and to stay.
    pub remedy: Option<String>,
    /// Whether a server that is being updated could be the cause.
    pub is_worth_rereading: bool,
}

impl Fault {
    pub fn lasting(what: impl Into<String>, remedy: &str) -> Self {
        Self { what: what.into(), remedy: Some(remedy.to_owned()), is_worth_rereading: false }
    }

    pub fn outage(what: impl Into<String>) -> Self {
        Self { what: what.into(), remedy: None, is_worth_rereading: false }
    }

    pub fn worth_rereading(self) -> Self {
        Self { is_worth_rereading: true, ..self }
    }

    /// From what a failed `apt-get update` printed, and the refusals that it met.
    pub fn of_update(printed: &str, refusals: &[String]) -> Self {
        for (sign, what, remedy) in LASTING {
            let Some((_, rest)) = printed.split_once(sign) else { continue };
            let key = rest.split_whitespace().next().unwrap_or_default();
            return match remedy {
                ADD_KEY => Self::lasting(format!("{what} ({sign} {key})"), remedy),
                _ => Self::lasting(what, remedy).worth_rereading(),
            };
        }
        // The other lines also tell of files that need not exist.
        let errors = printed.lines().filter_map(|line| line.strip_prefix("E: ")).join(" ");
        let refusal = match errors.contains("does not have a Release file") {
            true => refusals.last(),
            false => refusals.iter().find(|refusal| errors.contains(*refusal)),
        };
        match refusal {
            Some(refusal) => Self::lasting(refusal, REMOVE).worth_rereading(),
            None => Self::outage(errors).worth_rereading(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)
    }
}

impl std::error::Error for Fault {}
