//! What a build file's lock is called, and what it is easily called by mistake.

use super::{Lock, LockError};

/// The name of a build file's lock, in the same folder.
pub fn file_name(build_file: &str) -> String {
    let name = last_part(build_file);
    format!("{}.lock", name.strip_suffix(".yaml").unwrap_or(name))
}

/// A name under which a build file's lock would go unread.
pub struct Lookalike {
    pub lock: String,
    /// The file that it rightly belongs to, if that is there.
    pub owner: Option<String>,
}

pub fn lookalikes(build_file: &str) -> Vec<Lookalike> {
    let name = last_part(build_file);
    let lock_of = |owner: String| Lookalike { lock: file_name(&owner), owner: Some(owner) };
    match (name, name.rsplit_once('.')) {
        ("Dockerfile", _) => vec![lock_of("dockerfile".to_owned())],
        ("dockerfile", _) => vec![lock_of("Dockerfile".to_owned())],
        (_, Some((stem, "yaml"))) => {
            vec![lock_of(format!("{stem}.yml")), Lookalike { lock: format!("{name}.lock"), owner: None }]
        }
        (_, Some((stem, "yml"))) if stem.to_lowercase().contains("dockerfile") => Vec::new(),
        (_, Some((stem, "yml"))) => vec![lock_of(format!("{stem}.yaml"))],
        _ => Vec::new(),
    }
}

impl Lookalike {
    /// For one whose owner is not there. Other tools have locks too.
    pub fn refuse_if_lock(&self, build_file: &str, data: &[u8]) -> Result<(), String> {
        let is_ours = matches!(Lock::parse(&self.lock, data), Ok(_) | Err(LockError::Newer { .. }));
        if !is_ours {
            return Ok(());
        }
        let (found, file, expected) = (&self.lock, last_part(build_file), file_name(build_file));
        Err(format!(
            "{found} belongs to no build file; the lock of {file} is {expected}, so rename it or delete it"
        ))
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
