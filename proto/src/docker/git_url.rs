//! The ways of naming a git repository as a build context.

use crate::gateway::BuildError;
use crate::llb::Source;

/// None if `url` names no repository. The revision and folder come as `#REF:FOLDER`, or in a query.
pub(super) fn source(url: &str) -> Result<Option<Source>, BuildError> {
    let (address, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (remote, query) = address.split_once('?').unwrap_or((address, ""));
    let remote = match remote {
        _ if remote.starts_with("github.com/") => format!("https://{remote}"),
        _ if ["git@", "git://", "ssh://"].iter().any(|start| remote.starts_with(start)) => remote.into(),
        _ if is_http(remote) && remote.ends_with(".git") => remote.into(),
        _ => return Ok(None),
    };
    let (revision, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
    let (mut revision, mut folder, mut attrs) = (revision.to_owned(), folder.to_owned(), Vec::new());
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        let refusal = |why| BuildError::new(format!("`{key}` in the address of a git context {why}"));
        let choose = |part: &mut String, chosen: String| {
            if !part.is_empty() && *part != chosen {
                return Err(refusal(format!("contradicts `{part}`")));
            }
            *part = chosen;
            Ok(())
        };
        let in_full = |prefix| format!("{prefix}{}", value.strip_prefix(prefix).unwrap_or(&value));
        let is_on = value.is_empty() || crate::options::is_true(&value);
        match &*key {
            "ref" => choose(&mut revision, value.to_string())?,
            "tag" => choose(&mut revision, in_full("refs/tags/"))?,
            "branch" => choose(&mut revision, in_full("refs/heads/"))?,
            "subdir" => choose(&mut folder, value.to_string())?,
            "checksum" | "commit" => attrs.push(("git.checksum", value.to_string())),
            "mtime" => attrs.push(("git.mtime", value.to_string())),
            "submodules" => attrs.extend((!is_on).then(|| ("git.skipsubmodules", "true".into()))),
            "keep-git-dir" => attrs.extend(is_on.then(|| ("git.keepgitdir", "true".into()))),
            "fetch-by-commit" => attrs.extend(is_on.then(|| ("git.fetchbycommit", "true".into()))),
            _ => {
                return Err(refusal(
                    "is unknown; `ref`, `tag`, `branch` and `subdir` choose the files".into(),
                ));
            }
        }
    }
    let source = Source::git(&remote, &revision, &folder);
    Ok(Some(attrs.into_iter().fold(source, |source, (key, value)| source.attr(key, value))))
}

pub(super) fn is_http(url: &str) -> bool {
    url.starts_with("http://") || url.starts_with("https://")
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMOTE: &str = "https://example.com/a.git";

    #[test]
    fn a_query_says_what_a_fragment_can_and_more() {
        let with = |ending: &str| source(&format!("{REMOTE}{ending}")).unwrap().unwrap();
        assert_eq!(with("?ref=v1&subdir=a%20b"), with("#v1:a b"));
        assert_eq!(with("?branch=main#:sub"), Source::git(REMOTE, "refs/heads/main", "sub"));
        assert_eq!(
            with("?tag=refs/tags/v1&commit=abc&submodules=0"),
            Source::git(REMOTE, "refs/tags/v1", "")
                .attr("git.checksum", "abc")
                .attr("git.skipsubmodules", "true")
        );
        assert_eq!(source("https://example.com/a.tar?name=a.git").unwrap(), None);
    }

    #[test]
    fn a_query_that_is_unclear_is_refused() {
        let refusal = |ending: &str| source(&format!("{REMOTE}{ending}")).unwrap_err().to_string();
        assert_eq!(refusal("?tag=v1#main"), "`tag` in the address of a git context contradicts `main`");
        assert!(refusal("?rev=v1").starts_with("`rev` in the address of a git context is unknown"));
    }
}
