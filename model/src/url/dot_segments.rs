//! The `.` and `..` in a URL's path.

/// Without the `.` and `..` in its path, as curl sends it (RFC 3986, section 5.2.4). A server that looks
/// up keys, as Amazon Linux's does, refuses them.
pub fn resolved(url: &str) -> String {
    let (address, query) = split_query(url);
    let Some((start, _)) = address.match_indices('/').nth(2) else { return url.to_owned() };
    let (server, path) = (&address[..start], &address[start + 1..]);
    let mut segments = Vec::new();
    let mut ends_in_dots = false;
    for segment in path.split('/') {
        let plain = segment.to_lowercase().replace("%2e", ".");
        ends_in_dots = matches!(plain.as_str(), "." | "..");
        if plain == ".." {
            segments.pop();
        } else if !ends_in_dots {
            segments.push(segment);
        }
    }
    segments.extend(ends_in_dots.then_some(""));
    format!("{server}/{}{query}", segments.join("/"))
}

pub fn split_query(url: &str) -> (&str, &str) {
    url.split_at(url.find('?').unwrap_or(url.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_dots_of_a_path_are_resolved() {
        for (path, expected) in [
            ("/2023/core/guids/1/x86_64/../../../../blobstore/a.rpm", "/2023/blobstore/a.rpm"),
            ("/a/././b", "/a/b"),
            ("/../../a", "/a"),
            ("/a/b/%2E%2e/c/..", "/a/"),
            ("/a//b../...?c=/../d", "/a//b../...?c=/../d"),
            ("?a=/../b", "?a=/../b"),
        ] {
            assert_eq!(resolved(&format!("https://host{path}")), format!("https://host{expected}"));
        }
    }
}
